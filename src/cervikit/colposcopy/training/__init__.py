"""Training for colposcopy. Only this package imports torch."""
