"""One length for a cine, and one for a visit."""
