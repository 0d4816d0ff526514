"""How far the tissue whitens: the light, each region's curve, and its kinetics."""
