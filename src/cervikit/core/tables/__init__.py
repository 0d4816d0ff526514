"""Tables as people save them, and as cervikit writes them."""
