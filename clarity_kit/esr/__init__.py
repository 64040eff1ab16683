"""The environmental sound recognition track."""
