"""Grades of hearing loss, from the better ear's mean threshold at 0.5, 1, 2 and 4 kHz."""

from bisect import bisect_right

GRADING_FREQUENCIES_HZ = (500, 1000, 2000, 4000)

WHO_GRADES = (
    "No impairment",
    "Mild",
    "Moderate",
    "Moderately severe",
    "Severe",
    "Profound",
    "Complete",
)
_LOWER_EDGES_DB_HL = (20, 35, 50, 65, 80, 95)

SEVERITY_GROUPS = ("Mild", "Moderate", "Moderately severe")
"""The CAD1 paper's groups. The first and last take in the grades beyond them."""


def who_grade(mean_threshold_db_hl: float) -> str:
    """Return the WHO grade of a four-frequency mean. Each band includes its lower edge."""
    return WHO_GRADES[bisect_right(_LOWER_EDGES_DB_HL, round(mean_threshold_db_hl, 9))]


def severity_group(grade: str) -> str:
    """Merge a WHO grade into one of the three `SEVERITY_GROUPS`."""
    return WHO_GRADES[min(max(WHO_GRADES.index(grade), 1), 3)]
