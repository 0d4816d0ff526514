"""Scores of a model against labelled images. None of it needs torch."""
