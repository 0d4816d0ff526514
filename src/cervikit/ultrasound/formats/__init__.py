"""One result in the formats that other programs read, and the table of scales."""
