"""Listeners' trials, real or simulated, which models learn from and are compared with."""
