"""Kills a small training run at random moments, and checks that it ends with the weights of one left alone."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.numpy

from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training.resuming import stored_progress

# Saving and validating often makes most kills land in one of them.
CONFIG = """\
extends: pre_attention.yaml
data:
  train: {source: source, target: target, features: maps.npy}
  val: {source: source, target: target, features: maps.npy}
model: {hidden_size: 16, embedding_size: 16, pre_attention_size: 32}
train: {batch_size: 5, learning_rate: 1e-2, max_steps: 300, validate_every: 7, checkpoint_every: 2, log_every: 3,
        average_best: 2, decay: plateau, decay_steps: 70, xla: false}
decode: {beam: 2}
"""


def write_task(folder: Path) -> None:
    generator = np.random.default_rng(0)
    sentences = [[f"w{word}" for word in generator.integers(0, 12, generator.integers(3, 8))] for _ in range(23)]
    (folder / "source").write_text("".join(" ".join(words) + "\n" for words in sentences))
    (folder / "target").write_text("".join(" ".join(reversed(words)) + "\n" for words in sentences))
    np.save(folder / "maps.npy", generator.random((len(sentences), 196, 1024)).astype(np.float16))
    (folder / "config.yaml").write_text(CONFIG)


def state(run: RunFolder) -> tuple[object, ...]:
    arrays = (safetensors.numpy.load_file(path) for path in (run.checkpoint_file, run.model_file))
    records = [json.loads(line) | {"tokens_per_second": 0} for line in run.metrics_file.read_text().splitlines()]
    return [{name: array.tobytes() for name, array in each.items()} for each in arrays], records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_task(folder)
        alone, killed = RunFolder(folder / "alone"), RunFolder(folder / "killed")
        train = [sys.executable, "-m", "mmnmt_tf", "train", "--config", str(folder / "config.yaml"), "--out"]
        subprocess.run([*train, str(alone)], check=True, capture_output=True)
        step_seconds = stored_progress(alone).seconds / stored_progress(alone).step

        for kill in range(1, args.kills + 1):
            before = stored_progress(killed).step
            with subprocess.Popen([*train, str(killed)], stderr=subprocess.PIPE, text=True) as process:
                if chance.random() < 0.25:  # while it starts up
                    time.sleep(chance.uniform(0, 6))
                else:
                    while process.poll() is None and stored_progress(killed).step == before:
                        time.sleep(0.01)
                    time.sleep(chance.uniform(0, step_seconds * 200 / args.kills))
                if process.poll() is not None:
                    sys.exit(f"The run ended before kill {kill}:\n{process.communicate()[1]}")
                process.kill()
            print(f"Kill {kill}: the checkpoint is at step {stored_progress(killed).step}.", flush=True)

        subprocess.run([*train, str(killed)], check=True, capture_output=True)
        if state(killed) != state(alone):
            sys.exit("The runs differ.")
        print(
            f"After {args.kills} kills, the weights, the optimiser and the metrics equal those of the run left alone."
        )


if __name__ == "__main__":
    main()
