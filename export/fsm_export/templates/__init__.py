"""Turning the shipped models' bundles into templates, which hold no weights."""
