"""The figures and tables that the study's report and the leaderboard share."""
