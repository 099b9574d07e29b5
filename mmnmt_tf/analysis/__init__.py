"""Whether the picture helps, and where a model looks."""
