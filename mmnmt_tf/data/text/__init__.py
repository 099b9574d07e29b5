"""What lets real text survive translation: sentences, literals and glossaries. The export holds the same ops."""
