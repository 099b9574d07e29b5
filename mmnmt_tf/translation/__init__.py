"""Search, and translating with trained runs."""
