"""The layout of a run on disk; docs/runs.md describes it. Nothing in a run is code or a pickle."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from filelock import FileLock, Timeout

from mmnmt_tf.config import Config, load_config
from mmnmt_tf.config.schema import SIGLIP_POOLED_WEIGHTS, WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.spec import RESNET50, SIGLIP_POOLED, FeatureSpec
from mmnmt_tf.pretrained.presets import PRESETS
from mmnmt_tf.runs.migration import current_weight_name
from mmnmt_tf.storage import user_path, write_json, written_aside

FORMAT_VERSION = 3


class RunFolder:
    """A preset's name means that preset, unless a folder has that name, or the run is `new`."""

    def __init__(self, path: str | Path, new: bool = False) -> None:
        self.path = user_path(path)
        if str(self.path) in PRESETS and not (new or self.path.is_dir()):
            self.path = PRESETS[str(self.path)]
        self.manifest_file = self.path / "run.json"
        self.config_file = self.path / "config.yaml"
        self.model_file = self.path / "model.safetensors"
        self.checkpoint_file = self.path / "checkpoint.safetensors"
        self.word_lists_file = self.path / "word_lists.json"
        self.replay_file = self.path / "replay.safetensors"
        self.snapshots = self.path / "snapshots"
        self.metrics_file = self.path / "metrics.jsonl"
        self.report_file = self.path / "report.json"
        self.tensorboard = self.path / "tensorboard"

    def __str__(self) -> str:
        return self.path.name if self.path in PRESETS.values() else str(self.path)

    def manifest(self) -> dict[str, Any]:
        if not self.manifest_file.is_file():
            raise InputError(
                f"{self} is not a run folder: it has no run.json. "
                f"Name a folder made by `mmnmt train`, or a preset: {', '.join(PRESETS)}."
            )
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

    def report(self) -> dict[str, Any] | None:
        """None unless the run is finished. A damaged report counts as none, since finishing writes it again."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self.report_file.read_bytes())
        return None

    def config(self, overrides: Sequence[str] = ()) -> Config:
        older = ["text.rules=1"] if self.manifest()["format_version"] == 1 else []
        with self.reading(self.config_file):
            return load_config(self.config_file.resolve(strict=True), [*older, *overrides])

    def feature_spec(self) -> FeatureSpec | None:
        """What the model reads of a photo, or None for a text-only one."""
        manifest = self.manifest()
        if manifest.get("base_weights"):
            return SIGLIP_POOLED if self.config().decode.meanings else None
        if "features" not in manifest:  # format 1 had one kind
            return RESNET50 if self.config().model.multimodal else None
        with self.reading(self.manifest_file):
            return manifest["features"] and FeatureSpec.from_json(manifest["features"])

    def image_weights(self) -> str | None:
        """What reads photos for this run: a source's name, or its own copy of a file. None if nobody knows."""
        manifest, weights = self.manifest(), self.config().images.weights
        if manifest.get("base_weights"):
            return SIGLIP_POOLED_WEIGHTS
        # Format 1 did not record whether the user chose the weights, but only the default needs no choosing.
        if not manifest.get("reads_photos", manifest["image_weights"] or weights != "imagenet"):
            return None
        copy = next(self.path.glob("resnet.*"), None)
        return weights if weights in WEIGHT_SOURCES or copy is None else str(copy)

    def resnet_file(self, original: str) -> Path:
        """Keras tells its formats of weights apart by their endings."""
        ending = next((each for each in (".weights.h5", ".keras") if original.endswith(each)), ".h5")
        return self.path / f"resnet{ending}"

    def vocabulary_files(self) -> list[Path]:
        return [*self.path.glob("source.*"), *self.path.glob("target.*"), self.word_lists_file]

    def piece_counter(self) -> Callable[[str], int]:
        """For a source line of a subword run. It needs no TensorFlow, so that a refusal is quick."""
        import sentencepiece

        with self.reading(path := self.path / "source.subwords.model"):
            processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        return lambda line: len(processor.encode(line))

    def snapshot_file(self, step: int) -> Path:
        return self.snapshots / f"step-{step}.safetensors"

    def read_arrays(self, path: Path) -> dict[str, np.ndarray]:
        """Under today's names, whichever format the file has."""
        older = self.read_notes(path)["format_version"] == 1
        with self.reading(path):
            arrays = safetensors.numpy.load_file(path)
        return {current_weight_name(name) if older else name: array for name, array in arrays.items()}

    def steps_in(self, path: Path) -> list[int] | None:
        """The steps whose mean a model file holds, or None if it is missing or cut short."""
        try:
            return self.read_notes(path).get("steps")
        except InputError:
            return None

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
