"""Audiograms, listeners, severity and the error family."""
