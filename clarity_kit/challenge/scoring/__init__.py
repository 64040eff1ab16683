"""Scoring submissions: HAAQI for each stem and remix, and each remix's signal features."""

from clarity_kit.challenge.scoring.results import Result, read_result, summarise
from clarity_kit.challenge.scoring.workflow import score_submissions

__all__ = ["Result", "read_result", "score_submissions", "summarise"]
