"""CoMMuTE's test: with the right photo, the correct translation must have the strictly lower perplexity."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.data.photo_list import check_listed, read_photo_list
from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.significance import share
from mmnmt_tf.text.lines import align_files, read_lines

if TYPE_CHECKING:
    from mmnmt_tf.translation.translator import Translator


class Items(NamedTuple):
    sentences: list[str]
    correct: list[str]
    incorrect: list[str]
    photos: list[Path | None]
    skipped: int


def read_items(folder: Path, config: Config) -> Items:
    """`folder` is a clone of CoMMuTE, or its folder for one language pair."""
    source, target = config.data.source_language, config.data.target_language
    if (folder / f"{source}-{target}").is_dir():
        folder /= f"{source}-{target}"
    images = folder / "images" if (folder / "images").is_dir() else folder.resolve().parent / "images"
    texts = {
        str(folder / name): read_lines(folder / name)
        for name in (f"src.{source}", f"correct.{target}", f"incorrect.{target}")
    }
    photos = read_photo_list(folder / "img.order", images)
    align_files({**texts, str(folder / "img.order"): photos})
    sentences, correct, incorrect = texts.values()
    photos = [photo if photo and photo.is_file() else None for photo in photos]
    check_listed(photos, folder / "img.order")
    # A sentence's items mirror each other, which puts a blind model at 50%. So they stay or go together.
    groups = (list(lines) for _, lines in itertools.groupby(range(len(sentences)), sentences.__getitem__))
    kept = [line for lines in groups if all(photos[line] for line in lines) for line in lines]
    if not kept:
        raise InputError(f"No sentence in {folder} has all of its photos in {images}. Put them there.")
    columns: list[Any] = [sentences, correct, incorrect, photos]
    sentences, correct, incorrect, photos = ([column[line] for line in kept] for column in columns)
    return Items(sentences, correct, incorrect, photos, skipped=len(columns[0]) - len(kept))


def contrastive_accuracy(translator: Translator, items: Items) -> dict[str, Any]:
    correct, incorrect = (
        [total / tokens for total, tokens in translator.score(items.sentences, lines, items.photos)]
        for lines in (items.correct, items.incorrect)
    )
    margins = [good - bad for good, bad in zip(correct, incorrect, strict=True)]
    ties = sum(abs(margin) < 1e-6 for margin in margins)  # equal but for float32's rounding
    return share(sum(margin >= 1e-6 for margin in margins), len(margins)) | {"ties": ties, "skipped": items.skipped}
