"""Model folders, their networks, and the images that they learnt from."""
