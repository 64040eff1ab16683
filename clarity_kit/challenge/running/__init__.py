"""Running recipes: submissions, sweeps, single files, and the catalogue of what can be run."""
