"""The parts of naming.py."""
