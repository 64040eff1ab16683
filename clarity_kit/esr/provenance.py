"""What a result rests on: real or synthetic audio, and whose labels."""

from typing import Literal, TypeAlias

Teacher: TypeAlias = Literal["true labels", "listeners", "simulated listeners"]
"""Whose labels a model learnt."""


def origin_columns(*, synthetic: bool, teacher: Teacher | None = None) -> dict[str, str]:
    """Return the constant columns by which a CSV file says that it does not rest on real data."""
    flags = {"synthetic": synthetic, "simulated_listeners": teacher == "simulated listeners"}
    return {name: "yes" for name, is_set in flags.items() if is_set}
