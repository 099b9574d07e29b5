"""The captions, titles and keywords that photos hold, or that stand in files beside them."""
