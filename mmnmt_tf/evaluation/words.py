"""Joins a model's pieces into whole words."""

import html
from collections.abc import Sequence

import numpy as np


def whole_words(pieces: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The words, and a matrix (words, pieces) that holds 1 where a piece is part of a word."""
    are_pieces = any(piece.startswith("▁") for piece in pieces)
    groups: list[list[int]] = []
    for place, piece in enumerate(pieces):
        if not groups or not are_pieces or piece.startswith("▁") or piece == "</s>":
            groups.append([])
        groups[-1].append(place)

    words: list[str] = []
    rows: list[np.ndarray] = []
    for group in groups:
        word = html.unescape("".join(pieces[place] for place in group).replace("▁", ""))
        row = np.isin(np.arange(len(pieces)), group).astype(np.float32)
        if words and word[:1] == "'" and word[1:].isalpha():  # Moses cuts man's in two
            word, row = words.pop() + word, rows.pop() + row
        words.append(word)
        rows.append(row)
    return words, np.array(rows)
