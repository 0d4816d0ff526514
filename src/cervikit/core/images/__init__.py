"""Images that own their scale, and the files that they are read from and written to."""
