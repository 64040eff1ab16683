"""The order in which `Curvature` eliminates the groupings.

First comes the *lead*, then the *parent* in which it is nested, if it has one, then the *rest*.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from clarity_kit.core.errors import InputError
from clarity_kit.ratings.effects import Grouping

MAX_DENSE_ENTRIES = 10_000_000


def elimination_order(groupings: Sequence[Grouping]) -> tuple[list[int], int]:
    """Return the order that leaves the smallest rest, and how many groupings come before it."""
    indices = range(len(groupings))
    nested = [p for p in permutations(indices, 2) if _is_nested(groupings[p[0]], groupings[p[1]])]
    choices = [(), *((index,) for index in indices), *nested]
    first = max(choices, key=lambda choice: sum(groupings[index].size for index in choice))
    rest = [index for index in indices if index not in first]
    size, rest_size = (sum(groupings[index].size for index in part) for part in (indices, rest))
    if size * rest_size > MAX_DENSE_ENTRIES:
        raise InputError(
            f"The model crosses {size - rest_size:,} random effects with {rest_size:,} others, "
            "which is too many for the native engine. Drop a random term, or use glmmtmb."
        )
    return [*first, *rest], len(first)


def _is_nested(child: Grouping, parent: Grouping) -> bool:
    return np.array_equal(parent_of_level(child, parent)[child.level_of_row], parent.level_of_row)


def parent_of_level(child: Grouping, parent: Grouping) -> np.ndarray:
    """Return, for each level of `child`, the level of `parent` that one of its rows has."""
    parents = np.empty(len(child.levels), np.intp)
    parents[child.level_of_row] = parent.level_of_row
    return parents
