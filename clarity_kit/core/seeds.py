"""Random numbers that derive from an item's identity, so order and workers cannot change them."""

import hashlib
import json


def seed_for(*identity: str | int | float) -> int:
    """Return a 32-bit seed that is the same for the same identity on every machine."""
    digest = hashlib.sha256(json.dumps(identity).encode()).digest()
    return int.from_bytes(digest[:4], "big")


def long_seed_for(seed: int, *identity: str | int | float) -> int:
    """As `seed_for`, but keep the rest of a secret seed: 32 bits are few enough to try them all."""
    return abs(seed) >> 32 << 32 | seed_for(seed, *identity)
