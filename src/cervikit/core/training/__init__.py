"""What the instruments' training shares. All but `run` needs torch."""
