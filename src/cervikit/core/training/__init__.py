"""What the instruments' training shares. Like theirs, it needs torch."""
