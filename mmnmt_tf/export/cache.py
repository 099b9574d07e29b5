"""Exports that are made on the way to serving a run, and kept for the next time."""

from importlib.metadata import version
from pathlib import Path

from mmnmt_tf.export.writer import FORMAT_VERSION, write_export
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import cache_dir, digest, file_stamp, mark_used
from mmnmt_tf.translation.translator import Translator


def cached_export(run: RunFolder) -> Path:
    files = sorted(map(file_stamp, filter(Path.exists, [run.config_file, run.model_file, *run.vocabulary_files()])))
    folder = cache_dir("exports") / digest(FORMAT_VERSION, version("mmnmt"), version("tensorflow"), files)
    if not any(folder.glob("[0-9]*/saved_model.pb")):
        write_export(Translator.load(run.path), folder)
    for path in folder.rglob("*"):
        mark_used(path)
    return folder
