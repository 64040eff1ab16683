"""A task: fixed mixtures and ablations for entrants, with the answers kept apart."""
