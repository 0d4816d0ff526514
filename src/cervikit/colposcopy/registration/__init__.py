"""The field that lays a frame on its reference."""
