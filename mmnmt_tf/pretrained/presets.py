"""The presets by name. Each is a run folder in this package, whose `run.json` also has the facts of its card."""

import json
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained import checkpoints

FOLDER = Path(__file__).parent
PRESETS = {path.parent.name: path.parent for path in sorted(FOLDER.glob("*/run.json"), key=lambda path: path.parent)}


class Preset(NamedTuple):
    base: str  # the model that its adapter is for
    base_weights: str  # that model's fingerprint
    bleu: dict[str, float]  # by test set

    def download(self) -> None:
        checkpoints.model_file(self.base, checkpoints.SETTINGS)
        checkpoints.check_weights(self.base, self.base_weights)


def preset(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name}. Name one of: {', '.join(PRESETS)}.")
    manifest = json.loads((PRESETS[name] / "run.json").read_bytes())
    return Preset(manifest["card"]["base"], manifest["base_weights"], manifest["card"]["bleu"])
