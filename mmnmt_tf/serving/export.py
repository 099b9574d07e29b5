"""Writes runs as a SavedModel in TensorFlow Serving's numbered layout, and checks it before it appears."""

import io
import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from mmnmt_tf.data.sentences import MAX_TOKENS
from mmnmt_tf.decoding.pipeline import Pipeline
from mmnmt_tf.decoding.raw_inputs import image_weights
from mmnmt_tf.decoding.translator import Translator
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.serving.signatures import Signatures
from mmnmt_tf.serving.warmup import write_warmup_requests
from mmnmt_tf.storage import write_json

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def export_runs(runs: Sequence[Path], out: Path, beam: int | None = None) -> Path:
    """Add the next version to `out`, and return its folder."""
    pipeline = Pipeline.load(runs)
    beam = beam or pipeline.config.decode.beam
    weights = image_weights(pipeline) if pipeline.seeing else None
    module = tf.Module()
    module.weights = [weight.value for member in pipeline.members for weight in member.model.weights]
    module.resources = pipeline.resources
    out.mkdir(parents=True, exist_ok=True)
    # A running server watches for numbered folders, so this one gets its number last.
    aside = Path(tempfile.mkdtemp(prefix=".partial.", dir=out))
    try:
        written = aside / "model"
        log.info("Writing the SavedModel.")
        tf.saved_model.save(module, str(written), Signatures(pipeline, beam, weights).functions())
        requests = _sample_requests(pipeline, weights)
        extra = written / "assets.extra"
        extra.mkdir()
        write_warmup_requests(extra / "tf_serving_warmup_requests", requests)
        write_json(extra / "mmnmt.json", _settings(pipeline, beam))
        log.info("Checking it against the run.")
        _check(written, Translator(pipeline), beam, requests)
        numbers = [int(path.name) for path in out.iterdir() if path.name.isdecimal()]
        return written.rename(out / str(max(numbers, default=0) + 1))
    finally:
        shutil.rmtree(aside)


def _settings(pipeline: Pipeline, beam: int) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "source_language": pipeline.config.data.source_language,
        "target_language": pipeline.config.data.target_language,
        "image": "required" if pipeline.needs_photo else "optional" if pipeline.seeing else "none",
        "max_tokens": MAX_TOKENS,
        "beam": beam,
    }


def _sample_requests(pipeline: Pipeline, weights: str | None) -> dict[str, dict[str, tf.Tensor]]:
    """Sentences of the model's own words, whatever its language, one with awkward punctuation, and a blank one."""
    words = [label.replace("▁", "") for label in pipeline.vocabularies.source.labels[2:40] if "&" not in label]
    sentences = [" ".join(words[::4]), f'"{" ".join(words[1::6]).title()}", 3.5 é & more.', ""]
    inputs = {"text": tf.constant(sentences)}
    if weights is None:
        return {"serving_default": inputs, "with_attention": inputs}
    photos = [_sample_photo(seed) for seed in range(len(sentences))]
    features = tf.constant(Extractor(weights).maps(photos), tf.float32)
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


def _check(folder: Path, translator: Translator, beam: int, requests: dict[str, dict[str, tf.Tensor]]) -> None:
    default = requests["serving_default"]
    sentences = [text.decode() for text in default["text"].numpy()]
    photos = list(default["image"].numpy()) if "image" in default else None
    expected = [found[0] for found in translator.n_best(sentences, photos, 1, beam=beam)]
    loaded = tf.saved_model.load(str(folder))
    for name, inputs in requests.items():
        outputs = loaded.signatures[name](**inputs)
        for wanted, text, score in zip(expected, outputs["translation"].numpy(), outputs["score"].numpy(), strict=True):
            if text.decode() != wanted.text or not abs(score - wanted.score) < 1e-2:
                raise RuntimeError(f"The export's {name} gave {text.decode()!r} ({score}), and the run {wanted}.")
