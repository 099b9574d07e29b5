"""The glossary that a run is to follow."""

import os

from mmnmt_tf.data.glossary import read_glossary
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import user_path


def glossary_for(run: RunFolder, path: str | os.PathLike[str] | None) -> dict[str, str] | None:
    if path is None:
        return None
    config = run.config()
    if not config.text.literals:
        raise InputError(f"{run} cannot follow a glossary. Use en-de, or a run that was trained with text.literals.")
    return read_glossary(user_path(path), (config.data.source_language, config.data.target_language))
