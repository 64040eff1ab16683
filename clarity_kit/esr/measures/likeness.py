"""How like listeners an entry is: in psychometric function, confusions and band importance."""

from dataclasses import dataclass

import numpy as np

from clarity_kit.core.arrays import FloatArray
from clarity_kit.esr.measures.responses import Responses, correlation, mean_correlation

_MIN_POINTS = 3


@dataclass(frozen=True)
class Yardstick:
    """What entries are compared with: trials, a reference model, or both.

    `set_name` is the task's set on which an entry's curve and confusions are taken. `masked` is
    None if the only trials were in quiet.
    """

    description: str
    set_name: str
    masked: Responses | None
    confusions: np.ndarray
    importance: FloatArray | None

    def likeness(self, responses: Responses, importance: FloatArray | None) -> dict[str, float]:
        """Return Pearson correlations, and the RMS distance between psychometric functions."""
        values = {"confusions_r": confusion_likeness(responses.confusions(), self.confusions)}
        if self.masked is not None:
            values |= _psychometric_likeness(responses, self.masked)
        if importance is not None and self.importance is not None:
            values["bif_r"] = correlation(importance, self.importance)
        return values


def confusion_likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Correlate the rates of each wrong answer, over the classes that both were given."""
    rows = (first.sum(axis=1) > 0) & (second.sum(axis=1) > 0)
    is_error = ~np.eye(len(first), dtype=bool)[rows]
    rates = (each[rows] / each[rows].sum(axis=1, keepdims=True) for each in (first, second))
    return mean_correlation(np.stack([each[is_error] for each in rates]))


def _psychometric_likeness(entry: Responses, listeners: Responses) -> dict[str, float]:
    """Read the entry's curve at the listeners' TMRs, as far as the two overlap."""
    own, theirs = entry.psychometric(), listeners.psychometric()
    read = np.interp(theirs["tmr_db"], own["tmr_db"], own["accuracy"])
    overlap = theirs["tmr_db"].between(entry.tmr_db.min() - 1, entry.tmr_db.max() + 1).to_numpy()
    if overlap.sum() < _MIN_POINTS:
        return {}
    read, wanted = read[overlap], theirs["accuracy"].to_numpy()[overlap]
    rms = float(np.sqrt(np.mean((read - wanted) ** 2)))
    return {"psychometric_r": correlation(read, wanted), "psychometric_rms": rms}
