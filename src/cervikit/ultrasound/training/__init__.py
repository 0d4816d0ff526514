"""Training for ultrasound. All but `options` and `epochs` needs torch, from the `train` extra."""
