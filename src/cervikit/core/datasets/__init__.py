"""Sets of images with masks: found, checked, and split by patient."""
