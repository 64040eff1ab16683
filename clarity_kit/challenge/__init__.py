"""The workflows of a challenge: run, check, pack, score and publish."""
