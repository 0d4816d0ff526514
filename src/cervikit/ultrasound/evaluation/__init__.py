"""Scores of a model against labelled images, and of its lengths against sonographers'. None of it needs torch."""
