"""Mixed models and reports for listeners’ ratings."""
