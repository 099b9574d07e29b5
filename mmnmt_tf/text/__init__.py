"""Tokenisers, vocabularies, and what lets real text survive translation. The export holds the same graph ops."""
