"""Builds the model and its data, runs `model.fit`, and scores the result."""

import logging
import shutil
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import keras

from mmnmt_tf.config import Config, dump_config
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.data.corpus import Corpus
from mmnmt_tf.data.pictures import pictures_of
from mmnmt_tf.data.vocabularies import Vocabularies
from mmnmt_tf.decoding.pipeline import Pipeline
from mmnmt_tf.decoding.runner import Runner
from mmnmt_tf.errors import InputError, Interrupted
from mmnmt_tf.evaluation.metrics import all_scores, bleu
from mmnmt_tf.images.resnet import weights_fingerprint
from mmnmt_tf.model.loading import Member, build_model, restore
from mmnmt_tf.model.weights import assign, named_weights, read_out
from mmnmt_tf.run_folder import FORMAT_VERSION, RunFolder
from mmnmt_tf.storage import write_json, write_text, written_aside
from mmnmt_tf.training.admission import has_work, stored_progress
from mmnmt_tf.training.averaging import mean_weights
from mmnmt_tf.training.callbacks import CheckpointAndStop, Shared, Steps, Validation
from mmnmt_tf.training.cluster import Cluster
from mmnmt_tf.training.feed import training_data
from mmnmt_tf.training.optimizers import make_optimizer
from mmnmt_tf.training.progress import best_steps
from mmnmt_tf.training.records import Records, training_state

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, config: Config, corpus: Corpus, run: RunFolder, chief: bool = True) -> None:
        self.config, self.corpus, self.run, self.chief = config, corpus, run, chief
        self.cluster = Cluster(config.train.distribute)
        self.progress = stored_progress(run)
        self.image_weights = self._checked_image_weights()
        if self.progress.step:
            with run.reading(run.path):
                self.vocabularies = Vocabularies.load(config, run.path)
        else:
            self.vocabularies = Vocabularies.learn(config, corpus)

        keras.utils.set_random_seed(config.seed)
        with self.cluster.strategy.scope():
            self.model = build_model(config, self.vocabularies, config.train.precision)
            self.model.compile(make_optimizer(config.train), config.train.l2, config.train.xla)
        if len(set(self.cluster.gather(self.progress.step))) > 1:
            raise InputError(f"The workers see different checkpoints in {run}. Put it on a disk that they share.")
        if self.progress.step:
            restore(run, run.checkpoint_file, training_state(self.model))
            log.info(f"Resuming from step {self.progress.step}.")
        self.pictures = {name: pictures_of(split, config.images.weights) for name, split in corpus.splits().items()}
        self.runner = Runner(Pipeline([Member(run, config, self.vocabularies, self.model)]))

    def describe_run(self, fingerprints: dict[str, str | None]) -> None:
        """Write all that loading needs besides the weights."""
        run, weights = self.run, self.config.images.weights
        run.report_file.unlink(missing_ok=True)  # a run that goes on is no longer finished
        run.write_manifest(mmnmt_version=version("mmnmt"), image_weights=self.image_weights, data=fingerprints)
        write_text(run.config_file, dump_config(self.config))
        if not self.progress.step:
            self.vocabularies.save(run.path)
            if self.image_weights and weights not in WEIGHT_SOURCES:
                with written_aside(run.resnet_file(weights)) as copy:
                    shutil.copyfile(weights, copy)

    def training_data(self) -> Any:
        corpus = self.corpus.train, self.pictures["train"], self.vocabularies
        return training_data(self.config, *corpus, self.progress.step, self.cluster.strategy)

    def fit(self, more_callbacks: Sequence[keras.callbacks.Callback] = ()) -> None:
        train, progress = self.config.train, self.progress
        records = Records(self.run, self.model, progress, train.average_best) if self.chief else None
        shared = Shared(train, progress, self.cluster, records)
        validation = Validation(shared, lambda: self._validate(lambda: bool(shared.signal)))
        sizes = " and ".join(f"{len(codec.labels):,}" for codec in (self.vocabularies.source, self.vocabularies.target))
        log.info(f"{len(self.corpus.train.source):,} pairs, vocabularies of {sizes}, {self._parameters():,} weights.")
        if (devices := self.cluster.strategy.num_replicas_in_sync) > 1:
            log.info(f"Training on {devices} devices.")
        with shared.signals_deferred():
            if progress.validation_due(train):  # a signal cut it short last time
                validation.run_if_due()
                if records:
                    records.checkpoint()
            shared.stopped_by = int(max(self.cluster.gather(shared.signal)))
            if not (shared.stopped_by or progress.stop_reason(train)):
                callbacks = [Steps(shared), validation, CheckpointAndStop(shared), *more_callbacks]
                self.model.fit(self.training_data(), callbacks=callbacks, shuffle=False, verbose=0)
        if number := shared.stopped_by or shared.signal:
            raise Interrupted(number, f"Stopped and saved at step {progress.step}. The same command resumes.")

    def finish(self) -> dict[str, Any]:
        """Choose the final model on validation data, score it, and write the report."""
        config, progress, run = self.config, self.progress, self.run
        steps = self._load_best()
        report: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "steps": progress.step,
            "stopped_by": progress.stop_reason(config.train),
            "best_steps": steps,
            "training_seconds": round(progress.seconds),
            "parameters": self._parameters(),
            "training_pairs": len(self.corpus.train.source),
            "beam": config.decode.beam,
        }
        for name, split in self.corpus.splits().items():
            if name != "train":
                log.info(f"Translating the {name} split with a beam of {config.decode.beam}.")
                lines = self._translate(name, config.decode.beam)
                report[name] = all_scores(lines, split.references, config.data.target_language)
            if name == "test":
                write_text(run.path / f"test.{config.data.target_language}", "".join(f"{line}\n" for line in lines))
        write_json(run.report_file, report)
        return report

    def _load_best(self) -> list[int]:
        """Make the model the best one, or the mean of the best, and save it."""
        run, last, variables = self.run, self.progress.step, named_weights(self.model)
        validations = self.progress.validations
        if last not in dict(validations):
            # The last step competes too, but stays out of `progress`: a longer run would not have validated here.
            validations = [*validations, (last, (self._validate(lambda: False) or 0.0) if validations else 0.0)]
        steps = best_steps(validations, self.config.train.average_best)
        weights = mean_weights(
            (f"step {step}", read_out(variables) if step == last else run.read_arrays(run.snapshot_file(step)))
            for step in steps
        )
        assign(variables, weights)
        run.write_arrays(run.model_file, weights, steps=steps)
        return steps

    def _validate(self, interrupted: Callable[[], bool]) -> float | None:
        lines = self._translate("val", self.config.train.validation_beam, interrupted)
        return bleu(lines, self.corpus.val.references) if lines else None

    def _translate(self, name: str, beam: int, interrupted: Callable[[], bool] = lambda: False) -> list[str]:
        source = self.corpus.splits()[name].source
        lines = [""] * len(source)
        for place, hypotheses in self.runner.translate(source, self.pictures[name], beam):
            if interrupted():
                return []
            lines[place] = self.runner.for_scoring(hypotheses[0].text) if hypotheses else ""
        return lines

    def _checked_image_weights(self) -> str | None:
        """The fingerprint of the weights that make the features, unless the features come ready-made."""
        weights = self.config.images.weights
        fingerprint = weights_fingerprint(weights) if self.corpus.train.photos else None
        if has_work(self.run) and self.run.manifest()["image_weights"] != fingerprint:
            raise InputError(f"{self.run} was trained with other ResNet weights than {weights}. Choose another --out.")
        return fingerprint

    def _parameters(self) -> int:
        return sum(weight.value.shape.num_elements() for weight in self.model.trainable_weights)
