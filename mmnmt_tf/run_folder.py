"""The layout of a run on disk; docs/runs.md describes it. Nothing in a run is code or a pickle."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock, Timeout

from mmnmt_tf.config import Config, load_config
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import write_json, written_aside

FORMAT_VERSION = 1


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.manifest_file = self.path / "run.json"
        self.config_file = self.path / "config.yaml"
        self.model_file = self.path / "model.safetensors"
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.snapshots = self.path / "snapshots"
        self.metrics_file = self.path / "metrics.jsonl"
        self.report_file = self.path / "report.json"
        self.tensorboard = self.path / "tensorboard"

    def __str__(self) -> str:
        return str(self.path)

    def manifest(self) -> dict[str, Any]:
        if not self.manifest_file.is_file():
            raise InputError(f"{self} is not a run folder: it has no run.json. Name a folder made by `mmnmt train`.")
        with self.reading(self.manifest_file):
            manifest = json.loads(self.manifest_file.read_bytes())
            newer = manifest["format_version"] > FORMAT_VERSION
        if newer:
            raise InputError(
                f"{self.manifest_file}: this run has format {manifest['format_version']}, and this mmnmt reads up to "
                f"{FORMAT_VERSION}. Upgrade mmnmt."
            )
        return manifest

    def write_manifest(self, **entries: Any) -> None:
        write_json(self.manifest_file, {"format_version": FORMAT_VERSION, **entries})

    def config(self) -> Config:
        self.manifest()
        with self.reading(self.config_file):
            return load_config(self.config_file.resolve(strict=True))

    def image_weights(self) -> str:
        """A source's name, or the run's own copy of the file that it was trained with."""
        weights = self.config().images.weights
        copy = self.resnet_file(weights)
        return weights if weights in WEIGHT_SOURCES or not copy.exists() else str(copy)

    def resnet_file(self, original: str) -> Path:
        """Keras tells its two formats of weights apart by their endings."""
        return self.path / ("resnet.weights.h5" if original.endswith(".weights.h5") else "resnet.h5")

    def vocabulary_files(self) -> list[Path]:
        return [*self.path.glob("source.*"), *self.path.glob("target.*"), self.path / "word_lists.json"]

    def snapshot_file(self, step: int) -> Path:
        return self.snapshots / f"step-{step}.safetensors"

    def read_arrays(self, path: Path) -> dict[str, np.ndarray]:
        with self.reading(path):
            return safetensors.numpy.load_file(path)

    def read_notes(self, path: Path) -> dict[str, Any]:
        with self.reading(path), safetensors.safe_open(path, "numpy") as file:
            return json.loads(file.metadata()["mmnmt"])

    def write_arrays(self, path: Path, arrays: Mapping[str, np.ndarray], **notes: Any) -> None:
        path.parent.mkdir(exist_ok=True)
        metadata = {"mmnmt": json.dumps({"format_version": FORMAT_VERSION, **notes})}
        with written_aside(path) as aside:
            # Through Python, so that a full disk is an OSError.
            aside.write_bytes(safetensors.numpy.save({name: np.asarray(a) for name, a in arrays.items()}, metadata))

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is missing or damaged ({error}). Copy the run folder again, whole.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however its process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is training in {self}. Wait for it, or choose another --out.") from None
        try:
            yield
        finally:
            lock.release()
