"""Features in the cache: one file for each photo and set of weights."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmnmt_tf.errors import InputError
from mmnmt_tf.images import extractor
from mmnmt_tf.images.encoders import weights_fingerprint
from mmnmt_tf.images.photos import photo_fingerprint
from mmnmt_tf.images.spec import FeatureSpec, spec_of_weights
from mmnmt_tf.storage import cache_root, digest, mark_used, written_aside

FORMAT_VERSION = 2


class CachedFeatures:
    def __init__(self, entries: Sequence[Path], spec: FeatureSpec) -> None:
        self.entries, self.spec = entries, spec

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """float16 (len(rows), positions, width)."""
        features = np.empty((len(rows), self.spec.positions, self.spec.width), np.float16)
        for place, row in enumerate(rows):
            with self.entries[row].open("rb", buffering=0) as file:
                file.readinto(features[place].data)
        return features


def cached_features(paths: Sequence[Path], weights: str) -> CachedFeatures:
    """The photos' features. Only those photos are extracted that have not met these weights before."""
    # Contents, not names or dates: a moved folder keeps its features, and an edited photo never does.
    photos, network = [photo_fingerprint(path) for path in paths], weights_fingerprint(weights)
    spec = spec_of_weights(weights)
    folder = cache_root() / "features" / f"format-{FORMAT_VERSION}" / digest(extractor.FORMAT_VERSION, network)
    entries = [folder / photo[:2] / f"{photo[:32]}.float16" for photo in photos]

    def missing() -> dict[Path, Path]:
        size = 2 * spec.positions * spec.width
        pairs = zip(entries, paths, strict=True)
        return {entry: path for entry, path in pairs if not (entry.exists() and entry.stat().st_size == size)}

    if missing():
        _require_writable(folder)
        with extractor.only_writer(folder):
            if wanted := missing():  # The process that we waited for may have made them.
                _extract(wanted, folder, weights, spec)
    for entry in entries:
        mark_used(entry)
    return CachedFeatures(entries, spec)


def _extract(wanted: dict[Path, Path], folder: Path, weights: str, spec: FeatureSpec) -> None:
    extractor.check_space(folder, len(wanted) * 2 * spec.positions * spec.width)
    rows = (row for batch in extractor.Extractor(weights).stream(list(wanted.values())) for row in batch)
    with extractor.progress_bar(total=len(wanted)) as progress:
        for entry, features in zip(wanted, rows, strict=True):
            entry.parent.mkdir(exist_ok=True)
            with written_aside(entry) as aside:
                aside.write_bytes(features.tobytes())
            progress.update()


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Features cannot be kept in {cache_root()} ({error.strerror}). Set MMNMT_CACHE to a writable folder."
        ) from None
