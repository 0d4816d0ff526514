"""What the instruments share. Nothing here knows about any one of them."""
