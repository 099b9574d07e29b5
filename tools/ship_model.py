"""Copies a finished run into the package as a preset, with its weights in float16. Its README.md stays.

python tools/ship_model.py runs/small en-de-small --data data
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from mmnmt_tf.config import dump_config, with_values
from mmnmt_tf.pretrained.presets import FOLDER
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import write_text

TERMS = "non-commercial research and education"  # those of Multi30K


def ship(run: RunFolder, preset: RunFolder, strength: float = 1.0) -> None:
    """A `strength` under 1 shrinks each matrix's update, which moves the model back towards its base."""
    preset.path.mkdir(exist_ok=True)
    for path in [run.manifest_file, *run.vocabulary_files()]:
        shutil.copyfile(path, preset.path / path.name)
    lists = json.loads(run.word_lists_file.read_bytes())  # two fifths of it are spaces
    write_text(preset.word_lists_file, json.dumps(lists, ensure_ascii=False, separators=(",", ":")))
    # Without the paths of the machine that trained it. A preset has Multi30K's terms, so it may use the gaps' head.
    portable = with_values(run.config(), {"data.train": [{}], "train.init_from": None, "decode.gap_head": True})
    write_text(preset.config_file, dump_config(portable))
    halved = {
        name: (array * strength if name.endswith("/adapter/up") else array).astype(np.float16)
        for name, array in run.read_arrays(run.model_file).items()
    }
    preset.write_arrays(preset.model_file, halved, steps=run.steps_in(run.model_file))


def record_scores(preset: RunFolder, data: Path) -> None:
    """Those of the weights as they are shipped, for `mmnmt models`."""
    command = [sys.executable, "-m", "mmnmt_tf", "test", str(preset.path), f"--data={data}", "--format=json"]
    rows, config = json.loads(subprocess.check_output(command)), preset.config()
    card = {
        "languages": f"{config.data.source_language} to {config.data.target_language}",
        "base": config.model.base,
        "bleu": {row["test_set"]: round(row["tokenized"]["bleu"], 2) for row in rows},
        "terms": TERMS,
    }
    preset.write_manifest(**preset.manifest() | {"card": card})
    for row in rows:
        print(
            f"Test {row['test_set']}: BLEU {row['tokenized']['bleu']:.2f}, cased sacreBLEU {row['cased']['bleu']:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--data", type=Path, default=Path("data"), help="Multi30K's folder.")
    parser.add_argument("--strength", type=float, default=1.0, help="Multiplies the adapter's updates.")
    args = parser.parse_args()
    ship(RunFolder(args.run), shipped := RunFolder(FOLDER / args.name), args.strength)
    record_scores(shipped, args.data)
