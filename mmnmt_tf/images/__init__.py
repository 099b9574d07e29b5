"""From photos to features, and the stores that hold them."""
