"""Simulated births."""
