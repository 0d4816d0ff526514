"""A results folder: each image's final result, and everything that is written from those."""
