"""Scores of translations, tests of whether the picture helps, and the paper's grid."""
