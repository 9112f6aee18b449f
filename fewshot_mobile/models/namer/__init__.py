"""A finder that also names by a closer look."""
