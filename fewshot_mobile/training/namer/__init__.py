"""Trains the judge on what the head and the finder say of real tasks."""
