"""Random numbers that derive from an item's identity, so order and workers cannot change them."""

import hashlib
import json


def seed_for(*identity: str | int | float) -> int:
    """Return a 32-bit seed that is the same for the same identity on every machine."""
    digest = hashlib.sha256(json.dumps(identity).encode()).digest()
    return int.from_bytes(digest[:4], "big")
