"""Scores and their intervals, as the pages show them."""

import pandas as pd

from clarity_kit.report import Table

_MEASURES = {
    "Accuracy": ("accuracy", "accuracy_low", "accuracy_high", ".3f"),
    "Macro-F1": ("macro_f1", "macro_f1_low", "macro_f1_high", ".3f"),
    "Threshold (dB)": ("threshold_db", "threshold_low_db", "threshold_high_db", ".1f"),
}


def scores_table(
    scores: pd.DataFrame, before: dict[str, str], after: dict[str, str], caption: str
) -> Table:
    """Show each measure and its interval, between other columns that are given with headings."""
    shown: dict[str, object] = {heading: scores[name] for name, heading in before.items()}
    for position, (heading, (value, low, high, format_)) in enumerate(_MEASURES.items()):
        shown[heading] = scores[value]
        # Headings must differ, so each interval's has its own number of trailing spaces.
        shown["95%" + " " * position] = [
            _interval(*row, format_=format_)
            for row in scores[[value, low, high]].itertuples(index=False)
        ]
    shown |= {heading: scores[name] for name, heading in after.items()}
    formats = {heading: measure[-1] for heading, measure in _MEASURES.items()}
    return Table(pd.DataFrame(shown), caption, formats)


def _interval(value: float, low: float, high: float, *, format_: str) -> str:
    if pd.isna(value):
        return ""
    limits = ("out of range" if pd.isna(limit) else format(limit, format_) for limit in (low, high))
    return "\u00a0to\u00a0".join(limits)
