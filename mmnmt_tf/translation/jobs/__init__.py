"""Translating a file, a table or a pipe of any length."""
