"""A safetensors file as a dictionary."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import safetensors


class ArrayFile(Mapping[str, np.ndarray]):
    """The arrays whose names begin with `prefix`, without that. Each is read as it is needed."""

    def __init__(self, path: Path, prefix: str = "") -> None:
        self._file, self._prefix = safetensors.safe_open(path, "numpy"), prefix
        stored = self._file.keys()
        self._names = [name.removeprefix(prefix) for name in stored if name.startswith(prefix)]

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file.get_tensor(self._prefix + name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
