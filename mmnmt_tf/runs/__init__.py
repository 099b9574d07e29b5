"""Run folders: their layout, loading them, and averaging them."""
