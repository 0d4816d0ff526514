"""Scores of alignment and of segmenters. None of it needs torch."""
