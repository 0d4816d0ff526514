"""Simulated sequences with known motion and whitening."""
