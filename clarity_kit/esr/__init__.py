"""Environmental sound recognition (ESR) under competing speech, after Johnson and Healy (2026)."""
