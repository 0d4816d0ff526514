"""A hospital's tables: their headings, values and times."""
