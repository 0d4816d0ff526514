"""The mathematics of each model, in NumPy: fitting and predicting share it, and neither needs torch."""
