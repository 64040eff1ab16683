"""A small challenge on synthetic data, from recipes to leaderboard."""
