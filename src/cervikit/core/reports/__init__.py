"""The frame of every HTML report, and its plots."""
