"""One figure of where a model looked as it translated a sentence."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.words import whole_words
from mmnmt_tf.images.photos import Photo, load_photo
from mmnmt_tf.translation.translator import Translator

_COLUMNS = 4
_SIDE = 224
_INCHES = 1.7  # of one photo


def explain(translator: Translator, sentence: str, photo: Photo | None, out: Path) -> str:
    """Draw the word alignment, the pre-attention map and each word's look at the photo.

    Returns the translation, and below it a line for each word that the photo decided.
    """
    lines, features = translator.prepare([sentence], [photo])
    if not lines[0]:
        raise InputError("The sentence is empty. Give one with --text.")
    pipeline, inputs = translator.pipeline, translator.inputs(lines, features, np.arange(1))
    found, looked = pipeline.align(inputs, pipeline.config.decode.beam)
    weights = {name: each.numpy()[0] for name, each in looked.weights.items()}
    (source, in_source), (target, in_target) = (
        whole_words([piece.decode() for piece in pieces.numpy()[0]]) for pieces in (looked.source, looked.target)
    )
    if not target:
        raise InputError("The sentence has no word to translate, so it is copied. Give another with --text.")
    # A written word looks where its pieces look on average, and a source word gets the sum over its pieces.
    mean_of_pieces = in_target / in_target.sum(axis=1, keepdims=True)
    alignment = mean_of_pieces @ weights["words"] @ in_source.T
    translation = translator.for_people(found.lines.numpy()[0, 0].decode())
    if choices := looked.choices.numpy()[0].decode().splitlines():
        translation += "".join(f"\nThe photo decided {choice}" for choice in choices)

    maps = []
    if photo is not None and pipeline.spec and pipeline.spec.positions > 1:
        maps = [("pre-attention", weights["pre_attention"])] if "pre_attention" in weights else []
        maps += zip(target, mean_of_pieces @ weights["image"], strict=True)
        maps = [(name, each.reshape(pipeline.spec.grid)) for name, each in maps]
    with matplotlib.rc_context({"text.parse_math": False}):  # a dollar sign is text
        figure = _figure(f"{sentence}\n{translation}", source, target, alignment, photo, maps)
        out.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(out, dpi=90)
    return translation


def _figure(
    title: str, source: list[str], target: list[str], alignment: np.ndarray, photo: Photo | None, maps: list[Any]
) -> Figure:
    rows = -(-(len(maps) + 1) // _COLUMNS) if maps else 0
    widths = [max(3.5, 1.2 + 0.27 * len(source)), _COLUMNS * _INCHES if maps else 2]
    height = max(rows * (_INCHES + 0.25), 1.2 + 0.27 * len(target)) + 0.8
    figure = Figure((sum(widths), height), layout="constrained")
    figure.suptitle("\n".join(textwrap.fill(line, int(9 * sum(widths))) for line in title.splitlines()))
    halves: Any = figure.subfigures(1, 2, width_ratios=widths) if maps else (figure, None)
    left, right = halves

    axes = left.subplots()
    axes.imshow(alignment, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(source)), source, rotation=60, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(target)), target)
    axes.set_title("attention to the words", fontsize=10)
    if right is not None and photo is not None:
        pixels = np.asarray(Image.fromarray(load_photo(photo)).resize((_SIDE, _SIDE)))
        even = 1 / maps[0][1].size
        right.supxlabel(
            f"Bright is attended. The number is the largest weight; an even map has {even:.1%}.", fontsize=9
        )
        panels = right.subplots(rows, _COLUMNS, squeeze=False).ravel()
        for panel in panels:
            panel.set_axis_off()
        panels[0].imshow(pixels)
        panels[0].set_title("photo", fontsize=10)
        for panel, (name, weights) in zip(panels[1:], maps, strict=False):
            light = Image.fromarray(weights / weights.max()).resize((_SIDE, _SIDE))
            panel.imshow(np.uint8(pixels * (0.2 + 0.8 * np.asarray(light).clip(0, 1))[..., None]))
            panel.set_title(f"{name}  {weights.max():.1%}", fontsize=10)
    return figure
