"""Corpora, tables and batches."""
