"""One sequence from its frames to its folder of results. Start at job.py."""
