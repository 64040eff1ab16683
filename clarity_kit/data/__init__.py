"""Everything on disk. All input is validated here, once."""
