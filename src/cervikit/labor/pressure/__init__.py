"""Uterine pressure: traces, the contractions in them, and their count at each exam."""
