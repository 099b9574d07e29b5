"""Writes runs as a SavedModel that needs nothing of this package."""
