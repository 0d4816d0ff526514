"""Phantoms whose measures are known exactly, and scans of them."""
