"""Times mmnmt through its real trainer and translator, and prints one line of JSON."""

import argparse
import json
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.data.lines import read_lines
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import start_tensorflow

STARTED = time.perf_counter()


def make_trainer(work: Path, scratch: Path, row: str, settings: list[str]) -> Any:
    """Its cache is empty, so start-up includes all preparation."""
    os.environ["MMNMT_CACHE"] = str(scratch / "cache")
    names = {"source": "raw.en", "target": "raw.de", "features": "npy"}
    files = [f"data.{split}.{key}={work / split}.{name}" for split in ("train", "val") for key, name in names.items()]
    never = ["train.validate_every=1000000", "train.checkpoint_every=1000000"]
    config = load_config(row, [*files, *never, *settings])
    corpus = load_corpus(config, work)
    corpus.fingerprints()
    start_tensorflow()
    from mmnmt_tf.training.trainer import Trainer

    (scratch / "run").mkdir()
    return Trainer(config, corpus, RunFolder(scratch / "run"))


def watch_private_memory() -> list[float]:
    """A list whose one item follows the peak of anonymous memory in GB, which leaves out mapped files."""
    peak = [0.0]

    def watch() -> None:
        while found := re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text()):
            peak[0] = max(peak[0], int(found[1]) * 1024 / 1e9)
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    return peak


def warm_up(trainer: Any, steps: int) -> float:
    """Train on the first batch of each shape in the coming steps, so that compiling is over. Return the tokens."""
    import tensorflow as tf

    from mmnmt_tf.fast.cross_entropy import ROW_STEP
    from mmnmt_tf.fast.xla import LENGTH_STEP
    from mmnmt_tf.training.feed import batch_spec

    seen: set[tuple[object, ...]] = set()
    tokens = []

    def new_shapes() -> Iterator[Any]:
        for batch in trainer.training_data().take(steps):
            (rows, length), count = batch.source.ids.shape, int(tf.reduce_sum(batch.target_lengths))
            shapes = {("steps", rows, -(-length // LENGTH_STEP)), ("loss", -(-count // ROW_STEP))}
            if not shapes <= seen:
                seen.update(shapes)
                tokens.append(count)
                yield batch

    spec = batch_spec(trainer.images.spec.width if trainer.images.spec else 1)
    trainer.model.fit(tf.data.Dataset.from_generator(new_shapes, output_signature=spec), shuffle=False, verbose=0)
    return sum(tokens)


def train(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    peak = watch_private_memory()
    trainer = make_trainer(args.work, scratch, args.config, [*args.set, f"train.max_steps={args.steps + 2}"])
    import keras

    prepared = time.perf_counter()
    warm_up_tokens = warm_up(trainer, args.steps + 2)
    warm, times, tokens = time.perf_counter(), [], []
    timer = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda step, logs: times.append(time.perf_counter()),
        on_train_batch_end=lambda step, logs: tokens.append(logs["tokens"]),
    )
    trainer.fit([timer])
    # The first step starts the input pipeline, and the last ends with a validation and a checkpoint.
    rate = sum(tokens[1:-1]) / (times[-1] - times[1])
    return {
        "tokens_per_second": rate,
        "startup_seconds": times[1] - STARTED,
        "preparation_seconds": prepared - STARTED,
        "compile_seconds": warm - prepared - warm_up_tokens / rate,
        "private_gb": peak[0],
    }


def translate(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    trainer = make_trainer(args.work, scratch, args.config, args.set)
    from mmnmt_tf.data.line_features import LineFeatures

    # `length` decoder steps, as the peers take: our last one writes the end mark.
    translator = trainer.scoring.translator
    translator.pipeline.exact_length = args.length - 1

    def run(lines: list[str]) -> int:
        found = dict(
            translator.search_lines(lines, LineFeatures.none(len(lines)), beam=args.beam, batch_size=args.batch_size)
        )
        (scratch / "output").write_text("".join(f"{found[line][0].text}\n" for line in range(len(lines))))
        return sum(len(each[0].text.split()) + 1 for each in found.values())

    lines = read_lines(args.work / "test.en")
    run(sorted(lines, key=len)[: args.batch_size])
    start = time.perf_counter()
    tokens = run(lines)
    rate = len(lines) / (time.perf_counter() - start)
    return {"sentences_per_second": rate, "startup_seconds": start - STARTED, "output_tokens": tokens}


def product_limit(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    start_tensorflow()
    import tensorflow as tf

    a, times = tf.random.normal([3072, 3072]), []
    for _ in range(12):
        start = time.perf_counter()
        tf.matmul(a, a)
        times.append(time.perf_counter() - start)
    return {"gflops": 2 * 3072**3 / sorted(times)[len(times) // 2] / 1e9}


def main() -> None:
    commands = {"train": train, "translate": translate, "limit": product_limit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--config", default="text_only.yaml")
    parser.add_argument("--set", action="append", default=[])
    for name, default in {"steps": 200, "beam": 5, "length": 14, "batch-size": 64}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(commands[args.command](args, Path(scratch))))


if __name__ == "__main__":
    main()
