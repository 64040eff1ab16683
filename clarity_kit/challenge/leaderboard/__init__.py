"""The leaderboard: a static site from a folder of results."""

from clarity_kit.challenge.leaderboard.site import Leaderboard, write_leaderboard

__all__ = ["Leaderboard", "write_leaderboard"]
