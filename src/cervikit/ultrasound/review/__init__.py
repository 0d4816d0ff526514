"""A reviewer's edits, their store, and the final result that they lead to."""
