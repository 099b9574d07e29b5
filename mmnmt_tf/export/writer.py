"""Writes runs as a SavedModel in TensorFlow Serving's numbered layout, and checks it before it appears."""

import errno
import gc
import io
import logging
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from filelock import FileLock
from PIL import Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.export.signatures import Signatures
from mmnmt_tf.export.warmup import write_warmup_requests
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.runs.terms import describe_terms, joint_terms
from mmnmt_tf.runtime import native_notices_hidden
from mmnmt_tf.storage import move_into_place, write_json
from mmnmt_tf.text.review import low_score_of
from mmnmt_tf.text.sentences import MAX_PIECES, MAX_TOKENS
from mmnmt_tf.text.symbols import COPIED
from mmnmt_tf.translation.batches import fits, working_bytes
from mmnmt_tf.translation.pipeline import Pipeline
from mmnmt_tf.translation.translator import Hypothesis, Translator

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
Requests = Mapping[str, Mapping[str, tf.Tensor]]  # each signature's inputs


def write_export(load: Callable[[], Translator], out: Path, beam: int | None = None, portable: bool = True) -> Path:
    """Add the next version to `out`, and return its folder. It loads the run itself, so that it can let go of it.

    A `portable` export of a run in int8 gives the same results with floats, on any machine.
    """
    translator = load()
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        # With the lock held, these can only be what a killed export left.
        for leftover in out.glob(".partial.*"):
            shutil.rmtree(leftover)
        # A running server watches for numbered folders, so this one gets its number last.
        aside = out / ".partial.model"
        try:
            requests, expected = _write(translator, aside, beam or translator.pipeline.config.decode.beam, portable)
            del translator  # the export's copy of the weights takes its place in memory
            gc.collect()
            _check(aside, requests, expected)
            numbers = [int(path.name) for path in out.iterdir() if path.name.isdecimal()]
            move_into_place(aside, folder := out / str(max(numbers, default=0) + 1))
            return folder
        except tf.errors.OpError as error:
            for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.EIO):
                if os.strerror(code) in error.message:  # TensorFlow keeps only the system's words
                    raise OSError(code, os.strerror(code), str(out)) from None
            raise
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def _write(translator: Translator, folder: Path, beam: int, portable: bool) -> tuple[Requests, list[Hypothesis]]:
    """Returns sample requests, and the run's own answer to them."""
    pipeline, photos = translator.pipeline, translator.photo_inputs
    weights = photos.weights() if pipeline.multimodal and photos.can_read_photos() else None
    if pipeline.multimodal and weights is None:
        log.warning("The origin of the training features is unknown, so this export takes features and refuses photos.")
    requests = _sample_requests(pipeline, weights)
    sample = requests.get("from_features") or requests["serving_default"]  # with features, no encoder is loaded again
    sentences = [text.decode() for text in sample["text"].numpy()]
    features = sample["features"].numpy() if "features" in sample else None
    expected = [found[0] for found in translator.n_best(sentences, features, 1, beam=beam)]
    gc.collect()  # the encoder that made the features
    for model in pipeline.models if portable else ():
        for matrix in model.int8_matrices():
            matrix.product.make_portable()
    pipeline.search.network = pipeline.search.network.for_export()
    module = tf.Module()
    signatures = Signatures(pipeline, beam, weights)
    module.resources = signatures.resources
    terms = joint_terms(run.folder for run in pipeline.runs)
    log.info(f"Writing the SavedModel. Its terms: {describe_terms(terms)}.")
    tf.saved_model.save(module, str(folder), signatures.functions())
    extra = folder / "assets.extra"
    extra.mkdir()
    write_warmup_requests(extra / "tf_serving_warmup_requests", requests)
    write_json(extra / "mmnmt.json", _settings(pipeline, beam, weights) | {"terms": terms})
    return requests, expected


def _settings(pipeline: Pipeline, beam: int, weights: str | None) -> dict[str, object]:
    costs = working_bytes(pipeline.runs, np.arange(1, MAX_PIECES + 1), True, beam)
    return {
        "format_version": FORMAT_VERSION,
        "source_language": pipeline.config.data.source_language,
        "target_language": pipeline.config.data.target_language,
        "image": "required" if pipeline.needs_photo else "optional" if pipeline.multimodal else "none",
        "reads_photos": weights is not None,
        "fills_gaps": any(run.config.text.gaps or run.config.decode.meanings for run in pipeline.multimodal),
        "keeps_line_breaks": pipeline.config.text.tokenizer == "pretrained",
        "review": {"glossary": pipeline.terms, "low_score": low_score_of(pipeline.config)},  # for the page
        "max_tokens": MAX_TOKENS,
        "beam": beam,
        "pieces_in_budget": int(np.sum(fits(costs))),  # a longer sentence needs more memory than a batch may
    }


def _sample_requests(pipeline: Pipeline, weights: str | None) -> Requests:
    """Sentences of the model's own words, whatever its language, one with awkward punctuation, and a blank one."""
    words = [label.replace("▁", "") for label in pipeline.vocabularies.source.labels if not set(label) & set("&<")]
    words = [word for word in words if word not in COPIED][:38]
    sentences = [" ".join(words[::4]), f'"{" ".join(words[1::6]).title()}", 3.5 é & more.', ""]
    inputs = {"text": tf.constant(sentences)}
    if pipeline.spec is None:
        return {"serving_default": inputs, "with_attention": inputs}
    if weights is None:
        made_up = np.random.default_rng(0).random((len(sentences), *pipeline.spec.shape), np.float32)
        return {"from_features": inputs | {"features": tf.constant(made_up)}}
    photos = [_sample_photo(seed) for seed in range(len(sentences))]
    features = tf.constant(Extractor(weights).features(photos), tf.float32)
    with_photos = inputs | {"image": tf.constant(photos)}
    return {
        "serving_default": with_photos,
        "with_attention": with_photos,
        "from_features": inputs | {"features": features},
    }


def _sample_photo(seed: int) -> bytes:
    colours = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(colours).resize((320, 240)).save(file, "JPEG")
    return file.getvalue()


def _check(folder: Path, requests: Requests, expected: list[Hypothesis]) -> None:
    log.info("Checking it against the run.")
    with native_notices_hidden():
        loaded = tf.saved_model.load(str(folder))
    for name, inputs in requests.items():
        outputs = loaded.signatures[name](**inputs)
        for wanted, text, score in zip(expected, outputs["translation"].numpy(), outputs["score"].numpy(), strict=True):
            if text.decode() != wanted.text or not abs(score - wanted.score) < 1e-2:
                raise InputError(
                    f"The export's {name} gave {text.decode()!r} ({score:.3f}), and the run {wanted.text!r} "
                    f"({wanted.score:.3f}), so it was not kept. A GPU's rounding can tip a near tie: export with "
                    "CUDA_VISIBLE_DEVICES=-1. On a CPU this is a fault of mmnmt, or of a plugin that is random."
                )
