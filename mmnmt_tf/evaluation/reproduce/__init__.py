"""Runs a grid of configs, and sets the results beside the paper's."""
