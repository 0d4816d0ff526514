"""One module for each form that a table comes in. Each gives its cells as text."""
