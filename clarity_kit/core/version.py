"""The package's version, recorded in every output folder."""

__version__ = "0.1.0"
