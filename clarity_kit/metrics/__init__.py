"""HAAQI and the signal features."""
