"""A run on a pretrained model stores only its adapter. This joins the two: merged to translate, and apart to train."""

import itertools
import re
from collections.abc import Mapping

import numpy as np

from mmnmt_tf.pretrained.t5 import EMBEDDING, OUTPUT_BIAS, NamedArrays, T5Checkpoint
from mmnmt_tf.text.codecs import PretrainedSubwords
from mmnmt_tf.text.symbols import CLOSING_TAGS, HINT_END, HINT_START, OPENING_TAGS, PLACEHOLDERS

_ADDED_ROWS = EMBEDDING.replace("table", "adapter")
_NEVER = -100.0  # added to the logit of a piece that no translation may hold
_ROW_SCALE = 3  # of the added rows, in deviations of the others. They have further to move than the other weights.
_LIKE_BRACKETS = {
    (*OPENING_TAGS, HINT_START): ("▁(", "▁[", "▁„", "▁*", '▁"'),
    (*CLOSING_TAGS, HINT_END): (")", "]", "“", "*", '"'),
}
Arrays = Mapping[str, np.ndarray]


def frozen_weights(checkpoint: T5Checkpoint, codec: PretrainedSubwords) -> NamedArrays:
    """The checkpoint's, without its spare rows."""
    for name, array in checkpoint.weights():
        if name == EMBEDDING:
            array = array[: len(codec.labels) - len(codec.added)]
        elif name == OUTPUT_BIAS:
            array = np.zeros(len(codec.labels), np.float32)
            array[[codec.start_id, codec.unknown_id, *map(codec.labels.index, (HINT_START, HINT_END))]] = _NEVER
        yield name, array


def merged_weights(checkpoint: T5Checkpoint, codec: PretrainedSubwords, adapter: Arrays) -> NamedArrays:
    """Those of an ordinary Transformer, which computes what the model with its adapter does."""

    def part(name: str) -> np.ndarray:
        return adapter[name].astype(np.float32)

    for name, array in frozen_weights(checkpoint, codec):
        if name == EMBEDDING:
            array = np.concatenate([array, part(f"{_ADDED_ROWS}/rows") * part(f"{_ADDED_ROWS}/scale")])
        elif name.endswith("/kernel"):
            scale, down, up = (part(name.replace("kernel", f"adapter/{each}")) for each in ("scale", "down", "up"))
            array = array + (scale * down) @ up
        yield name, array


def new_adapter(checkpoint: T5Checkpoint, codec: PretrainedSubwords, rank: int, seed: int) -> dict[str, np.ndarray]:
    """One that changes nothing yet, but for its rows for the added pieces."""
    generator, adapter = np.random.default_rng(seed), dict[str, np.ndarray]()
    for name, array in frozen_weights(checkpoint, codec):
        if name == EMBEDDING:
            scale = np.full(1, _ROW_SCALE * array.std())
            adapter |= {
                f"{_ADDED_ROWS}/scale": scale,
                f"{_ADDED_ROWS}/rows": _first_rows(array, codec) / scale,
            }
        elif name.endswith("/kernel"):
            inputs, outputs = array.shape
            parts = {
                # T5's matrices, and their rows, differ in size by orders of magnitude. Each update is in proportion.
                "scale": np.sqrt(inputs * np.mean(array**2, axis=1, keepdims=True)),
                "down": generator.uniform(-1, 1, (inputs, rank)) / np.sqrt(inputs),
                "up": np.zeros((rank, outputs)),
            }
            adapter |= {name.replace("kernel", f"adapter/{each}"): parts[each] for each in parts}
    return {name: array.astype(np.float32) for name, array in adapter.items()}


def _first_rows(table: np.ndarray, codec: PretrainedSubwords) -> np.ndarray:
    """Each added piece starts as something that the model already treats in the right way."""
    own_labels = codec.labels[: len(table)]
    acronyms = [label for label in own_labels if re.fullmatch("[A-Z]{3}", label)][::-1]  # the rarest first

    def row(piece: str) -> np.ndarray:
        return table[own_labels.index(piece) if piece in own_labels else codec.unknown_id]

    # The model copies an acronym, and keeps brackets around the same words. Another acronym sets ours apart.
    mark, *names = (row(each) for each in (acronyms or own_labels)[: len(PLACEHOLDERS) + 1])
    rows = {each: name + 0.2 * mark for each, name in zip(PLACEHOLDERS, itertools.cycle(names))}
    for symbols, brackets in _LIKE_BRACKETS.items():
        rows |= {each: row(bracket) + 0.4 * mark for each, bracket in zip(symbols, brackets, strict=True)}
    # T5 writes the unknown piece where such a letter belongs. The small letter tells it from the others.
    letters = [piece for piece in codec.added if piece not in rows]
    for letter in letters:
        difference = row(letter.lower()) - np.mean([row(each.lower()) for each in letters], axis=0)
        rows[letter] = table[codec.unknown_id] + 0.5 * difference
    return np.stack([rows[piece] for piece in codec.added])
