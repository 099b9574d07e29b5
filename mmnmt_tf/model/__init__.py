"""The translation model."""
