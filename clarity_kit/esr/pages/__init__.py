"""The study's report and the figures that it shares with the leaderboard."""
