"""Times mmnmt through its real trainer and translator."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from job import (
    BATCH_SIZE,
    BEAM,
    GOAL_BLEU,
    PHOTOS,
    WARM_UP_STEPS,
    Job,
    elapsed,
    finish,
    finish_translating,
    peak_memory,
    run,
)

import mmnmt_tf
from mmnmt_tf.config import load_config
from mmnmt_tf.config.schema import SIGLIP_POOLED_WEIGHTS
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.storage import write_json
from mmnmt_tf.training.microbatches import in_microbatches
from mmnmt_tf.translation.jobs.sources import load_translator


def start_as_the_command_does(job: Job) -> None:
    start_tensorflow(two_batches=in_microbatches(load_config(job.folder / "config.yaml")))


def race(job: Job, scratch: Path) -> None:
    """The cache is empty, so the time includes tokenising the raw files and learning the subwords."""
    os.environ["MMNMT_CACHE"] = str(scratch / "cache")
    start_as_the_command_does(job)
    import keras

    def validated(epoch: int, logs: dict[str, float]) -> None:
        job.record(seconds=elapsed(), bleu=logs["val_bleu"])
        if logs["val_bleu"] >= GOAL_BLEU:
            finish(seconds=elapsed(), bleu=logs["val_bleu"])

    referee = keras.callbacks.LambdaCallback(on_epoch_end=validated)
    mmnmt_tf.train(job.folder / "config.yaml", data=job.read("mmnmt")["data"], out=scratch / "run", callbacks=[referee])


def train(job: Job, scratch: Path) -> None:
    start_as_the_command_does(job)
    import keras

    from mmnmt_tf.data.corpus import load_corpus
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.training.trainer import Trainer

    config = load_config(job.folder / "config.yaml", ["train.validate_every=1000000", "train.checkpoint_every=1000000"])
    trainer = Trainer(config, load_corpus(config, Path(job.read("mmnmt")["data"])), RunFolder(scratch))
    if config.train.xla:  # a new shape of batch is compiled once in a run, so the timed batches are seen beforehand
        trainer.step.fit(trainer.training_data(), steps_per_epoch=WARM_UP_STEPS + job.steps)
    readings: list[tuple[float, float]] = []

    def stepped(step: int, logs: Any) -> None:
        readings.append((time.perf_counter(), logs["tokens"]))
        if len(timed := readings[WARM_UP_STEPS - 1 :]) > job.steps:
            rate = sum(tokens for _, tokens in timed[1:]) / (timed[-1][0] - timed[0][0])
            finish(rate=rate, peak_gb=peak_memory())

    trainer.fit([keras.callbacks.LambdaCallback(on_train_batch_end=stepped)])


def translate(job: Job, scratch: Path) -> None:
    translator, lines = mmnmt_tf.Translator.load(job.read("mmnmt")["run"]), job.read("mmnmt")["sources"]
    from mmnmt_tf.data.line_features import LineFeatures
    from mmnmt_tf.evaluation.metrics import bleu

    def search(lines: list[str]) -> list[str]:
        found = dict(translator.search_lines(lines, LineFeatures.none(len(lines)), beam=BEAM))
        return [found[place][0].text for place in range(len(lines))]

    search(lines[:BATCH_SIZE])
    start = time.perf_counter()
    translations = search(lines)
    rate = len(lines) / (time.perf_counter() - start)
    write_json(job.folder / "steps.json", (translator.pipeline.vocabularies.target.lengths(translations) + 1).tolist())
    score = bleu(list(map(translator.for_scoring, translations)), job.read("references"), "de")
    finish(rate=rate, bleu=score, peak_gb=peak_memory())


def preset(job: Job, scratch: Path) -> None:
    translator, lines = load_translator([Path(job.read("mmnmt")["run"])]), job.read("mmnmt")["sources"]
    translator.translate(lines[:8])
    start = time.perf_counter()
    finish_translating(job, translator.translate(lines, beam=job.beam or None), time.perf_counter() - start)


def photos(job: Job, scratch: Path) -> None:
    """Seconds for each caption: what its photo adds, and one pass of the vision tower."""
    translator, workload = load_translator([Path(job.read("mmnmt")["run"])]), job.read("mmnmt")
    from mmnmt_tf.images.extractor import Extractor

    lines, paths = workload["sources"], workload["photos"]
    tower = Extractor(translator.photo_inputs.weights())

    def seconds(work: Callable[[slice], object]) -> float:
        work(slice(-4, None))
        start = time.perf_counter()
        work(slice(PHOTOS))
        return (time.perf_counter() - start) / PHOTOS

    text = seconds(lambda some: translator.translate(lines[some]))
    both = seconds(lambda some: translator.translate(lines[some], paths[some]))
    alone = seconds(lambda some: tower.features(paths[some]))
    finish(rate=both - text, tower=alone, text=text, peak_gb=peak_memory())


def siglip(job: Job, scratch: Path) -> None:
    start_tensorflow(two_batches=True)
    from mmnmt_tf.images.extractor import Extractor

    tower, paths = Extractor(SIGLIP_POOLED_WEIGHTS), list(map(Path, job.read("mmnmt")["photos"][:PHOTOS]))
    tower.features(paths[:4])
    start = time.perf_counter()
    finish(rate=len(tower.features(paths)) / (time.perf_counter() - start), peak_gb=peak_memory())


if __name__ == "__main__":
    run(race=race, train=train, translate=translate, preset=preset, photos=photos, siglip=siglip)
