"""Training for colposcopy. All but `examples` and `views` needs torch, from the `train` extra."""
