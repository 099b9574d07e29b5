"""Finds a pretrained model's files: in a folder of the user's, or on Hugging Face by name."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached, file_stamp, user_path

log = logging.getLogger(__name__)

WEIGHTS, SETTINGS, PIECES = "model.safetensors", "config.json", "spiece.model"


class Pinned(NamedTuple):
    """One revision, so that a name always means the same numbers and a cached copy needs no network."""

    revision: str
    megabytes: int


PINNED = {
    "google-t5/t5-small": Pinned("df1b051c49625cf57a3d0d8d3863ed4d13564fe4", 242),
    "google-t5/t5-base": Pinned("a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1", 892),
    "google/siglip-base-patch16-224": Pinned("7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 813),
    "timm/resnet50.a1_in1k": Pinned("767268603ca0cb0bfe326fa87277f19c419566ef", 102),
}


def local_file(model: str, name: str) -> Path | None:
    """A file of the model, if it is on this machine. `model` is a folder, or a name on Hugging Face."""
    folders = [Path(model)] if Path(model).is_absolute() else []
    if own := os.environ.get("MMNMT_MODELS"):
        folders.append(user_path(own) / Path(model).name)
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    if Path(model).is_absolute():
        return None
    import huggingface_hub

    found = huggingface_hub.try_to_load_from_cache(model, name, revision=_revision(model))
    return Path(found) if isinstance(found, str) else None


def model_file(model: str, name: str) -> Path:
    """Downloads it if need be, once."""
    if path := local_file(model, name):
        return path
    size = f" ({PINNED[model].megabytes} MB)" if model in PINNED else ""
    by_folder = f"put its files in a folder DIR/{Path(model).name}, and set MMNMT_MODELS=DIR"
    if Path(model).is_absolute():
        raise InputError(f"The pretrained model {model} has no {name}. If it has moved, {by_folder}.")
    import huggingface_hub

    if name == WEIGHTS:
        log.info(f"Downloading {model}{size}, once.")
    try:
        return Path(huggingface_hub.hf_hub_download(model, name, revision=_revision(model)))
    except Exception as error:  # each layer of the download has errors of its own
        raise InputError(
            f"Could not download {name} of {model}{size}: {error}\n"
            f"Try again. Or get the model from https://huggingface.co/{model} on another machine, {by_folder}."
        ) from None


def fingerprint(path: Path) -> str:
    """A hash of the file's bytes, whatever it is called and wherever it is. An unchanged file is read only once."""

    def compute() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return cached("fingerprints", ("weights", file_stamp(path)), compute)[:24]


def check_weights(model: str, wanted: str) -> None:
    """An adapter means nothing on other weights than those that it was trained on."""
    if fingerprint(path := model_file(model, WEIGHTS)) != wanted:
        size = f", of {PINNED[model].megabytes} MB," if model in PINNED else ""
        raise InputError(
            f"{path.resolve()} is cut short, or is not the {model}{size} that this run was trained on. Delete it to "
            f"download it again, or put a whole copy in a folder DIR/{Path(model).name} and set MMNMT_MODELS=DIR."
        )


def _revision(model: str) -> str | None:
    return PINNED[model].revision if model in PINNED else None
