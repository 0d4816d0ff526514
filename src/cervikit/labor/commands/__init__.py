"""One module for each command: options in, a run folder out."""
