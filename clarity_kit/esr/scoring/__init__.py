"""From entries to their results, and from results to the leaderboard's tab."""
