"""Makes a finished run the model that the package ships: python tools/ship_model.py RUN"""

import shutil
import sys

import numpy as np

from mmnmt_tf.config import dump_config, with_values
from mmnmt_tf.runs.folder import RunFolder

MOST_BYTES = 12_000_000


def ship(run: RunFolder, out: RunFolder) -> None:
    out.path.mkdir(parents=True, exist_ok=True)
    for path in [run.manifest_file, *run.vocabulary_files()]:
        shutil.copyfile(path, out.path / path.name)
    # The training files and the parent are paths on the machine that trained it.
    portable = with_values(run.config(), {"data.train": [{}], "train.init_from": None})
    out.config_file.write_text(dump_config(portable), encoding="utf-8")
    arrays = run.read_arrays(run.model_file)
    halved = {name: array.astype(np.float16) if array.dtype == np.float32 else array for name, array in arrays.items()}
    out.write_arrays(out.model_file, halved, steps=run.steps_in(run.model_file))
    size = sum(path.stat().st_size for path in out.path.iterdir())
    if size > MOST_BYTES:
        sys.exit(f"{out} has {size:,} bytes, and may have {MOST_BYTES:,}.")


if __name__ == "__main__":
    ship(RunFolder(sys.argv[1]), RunFolder("en-de"))
