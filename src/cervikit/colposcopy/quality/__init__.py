"""Whether a frame is fit for the whitening curves: its light, its focus, and what it shows."""
