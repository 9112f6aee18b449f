"""Choosing a profile's strictness from the user's own photos."""
