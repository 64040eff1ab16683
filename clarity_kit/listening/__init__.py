"""Listening tests in the browser."""
