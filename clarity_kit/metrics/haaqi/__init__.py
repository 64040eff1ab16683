"""The Hearing-Aid Audio Quality Index (HAAQI), version 1, as the Cadenza challenges compute it.

In the order in which a signal meets them: `preparation`, `middle_ear`, `cochlea` (of `gammatone`
filters), `alignment`, `hair_cells`, then the features in `envelope`, `fine_structure` and `result`.
"""

from clarity_kit.metrics.haaqi.index import (
    METRIC_VERSION,
    InaudibleReferenceWarning,
    haaqi,
    haaqi_many,
    warm_up,
)
from clarity_kit.metrics.haaqi.preparation import UnscorableReferenceError
from clarity_kit.metrics.haaqi.result import HaaqiResult

__all__ = [
    "METRIC_VERSION",
    "HaaqiResult",
    "InaudibleReferenceWarning",
    "UnscorableReferenceError",
    "haaqi",
    "haaqi_many",
    "warm_up",
]
