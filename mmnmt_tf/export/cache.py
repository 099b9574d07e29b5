"""Exports that are made on the way to serving a run, and kept for the next time."""

import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from mmnmt_tf.errors import InputError
from mmnmt_tf.fast.int8_kernel import int8_is_quick, quickest_op
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import cache_dir, digest, file_stamp, mark_used

# Raise this with any change to the exported graph.
_GRAPH_VERSION = 6


def cached_export(run: RunFolder, plugins: Sequence[Path] = ()) -> Path:
    files = sorted(map(file_stamp, filter(Path.exists, [run.config_file, run.model_file, *run.vocabulary_files()])))
    software = _GRAPH_VERSION, version("mmnmt"), version("tensorflow")
    folder = cache_dir("exports") / digest(software, int8_is_quick(), quickest_op(), files)
    if not any(folder.glob("[0-9]*/saved_model.pb")):
        _export_in_own_process(run, folder, plugins)
    for path in folder.rglob("*"):
        mark_used(path)
    return folder


def _export_in_own_process(run: RunFolder, out: Path, plugins: Sequence[Path]) -> None:
    """TensorFlow never gives back the memory that exporting has used."""
    # With -P, a folder named like a package where the user stands is not imported.
    command = [sys.executable, "-P", "-m", "mmnmt_tf", *(f"--plugin={path}" for path in plugins)]
    command += ["export", "--native", f"--out={out}", "--", str(run.path)]
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    if status < 0:
        raise InputError(f"Exporting {run} was ended by signal {-status}. It may need more memory than is free.")
    if status:
        raise InputError(f"{run} could not be exported, so it cannot be served. The cause is above.")
