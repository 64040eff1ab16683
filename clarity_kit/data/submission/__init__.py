"""A music submission: its layout, and reading it in place from a folder or an archive."""
