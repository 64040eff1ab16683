"""Listening tests in the browser: building a study, serving it, and exporting its responses."""
