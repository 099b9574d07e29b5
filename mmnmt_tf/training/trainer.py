"""Builds the model and its data, runs `model.fit`, and chooses the final model."""

import logging
import math
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.config import Config, dump_config, with_values
from mmnmt_tf.config.keys import result_differences
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.data.corpus import Corpus
from mmnmt_tf.data.line_features import features_of
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained import checkpoints
from mmnmt_tf.runs.averaging import mean_weights
from mmnmt_tf.runs.folder import FORMAT_VERSION, RunFolder
from mmnmt_tf.runs.loading import (
    LoadedRun,
    inherit_weights,
    load_vocabularies,
    model_to_train,
    restore,
    with_shape_of_base,
)
from mmnmt_tf.runs.repair import weights_in
from mmnmt_tf.runs.terms import terms_for, terms_of
from mmnmt_tf.runs.weights import assign, stored_weights
from mmnmt_tf.storage import write_text, written_aside
from mmnmt_tf.text.sentences import check_pieces
from mmnmt_tf.text.vocabularies import Vocabularies
from mmnmt_tf.training import callbacks
from mmnmt_tf.training.cluster import Cluster
from mmnmt_tf.training.feed import training_data
from mmnmt_tf.training.image_source import find_image_source, require_origins
from mmnmt_tf.training.microbatches import in_microbatches
from mmnmt_tf.training.optimizers import make_optimizer
from mmnmt_tf.training.parent import needs_new_gate
from mmnmt_tf.training.precision import choose_precision
from mmnmt_tf.training.progress import Progress, best_steps
from mmnmt_tf.training.records import Records, training_state
from mmnmt_tf.training.resuming import LENGTH_KEYS, Action, stored_progress
from mmnmt_tf.training.scoring import Scoring
from mmnmt_tf.training.step import TrainStep

log = logging.getLogger(__name__)


class Trainer:
    """Making one reads and checks everything, and changes nothing in the run."""

    step_class = TrainStep

    def __init__(
        self,
        config: Config,
        corpus: Corpus,
        run: RunFolder,
        *,
        action: Action = Action.START,
        chief: bool = True,
        weights_named: bool = False,
    ) -> None:
        self.corpus, self.run, self.chief, self.starts = corpus, run, chief, action is Action.START
        self.cluster = Cluster("none" if action is Action.SCORE else config.train.distribute)
        # The run whose weights and vocabularies this one starts with: itself, its parent, or none.
        parent = RunFolder(config.train.init_from) if config.train.init_from else None
        self.earlier = parent if self.starts else run
        config = with_shape_of_base(config, self.earlier)
        self.new_gate = self.starts and parent is not None and needs_new_gate(parent, config)
        self.images = find_image_source(config, corpus, weights_named, None if self.new_gate else self.earlier)
        if self.starts and parent and not self.new_gate:
            require_origins(corpus, parent, config.images.weights if weights_named else None)
        self.config = config = with_values(config, {"images.weights": self.images.weights or config.images.weights})
        self.vocabularies = self._vocabularies()
        self.precision = choose_precision(config.train.precision, is_adapter=config.model.base is not None)
        self.progress = Progress()
        self._last_bleu: float | None = None

        keras.utils.set_random_seed(config.seed)
        with self.cluster.strategy.scope():
            self.model = model_to_train(config, self.vocabularies, self.images.spec, self.precision)
            if action is not Action.SCORE:
                train, on_cpu = config.train, not tf.config.get_visible_devices("GPU")
                self.step = self.step_class(
                    self.model,
                    make_optimizer(train),
                    l2=train.l2,
                    use_xla=train.xla,
                    microbatches=on_cpu and in_microbatches(config),
                )
        if action is Action.SCORE:
            restore(run, run.model_file, stored_weights(self.model))
        else:
            self._restore_training()
        splits = {
            name: split for name, split in corpus.splits().items() if name != "train" or action is not Action.SCORE
        }
        self.features = {name: features_of(split, config.images.weights) for name, split in splits.items()}
        loaded = LoadedRun(run, config, self.vocabularies, self.images.spec, self.model)
        self.scoring = Scoring(loaded, corpus, self.features)

    def begin(self, fingerprints: dict[str, str | None]) -> None:
        self.run.report_file.unlink(missing_ok=True)  # a run that goes on is no longer finished
        self._describe_run(fingerprints)
        if self.starts and self.earlier:
            self.progress.val_before = self.scoring.scores("val")[0]
            log.info(f"Before training: validation BLEU {self.progress.val_before['bleu']:.2f}")

    def training_data(self) -> Any:
        return training_data(
            self.config,
            self.corpus.train,
            self.features["train"],
            self.vocabularies,
            spec=self.images.spec,
            first_step=self.progress.step,
            strategy=self.cluster.strategy,
        )

    def fit(self, users_callbacks: Sequence[keras.callbacks.Callback] = ()) -> None:
        train, progress = self.config.train, self.progress
        records = Records(self.run, self.model, progress, train.average_best) if self.chief else None
        state = callbacks.TrainingState(train, progress, self.cluster, records)
        rate = callbacks.LearningRate(state)
        validation = callbacks.Validation(state, lambda: self.scoring.validate(lambda: bool(state.signal)))
        sizes = " and ".join(f"{len(codec.labels):,}" for codec in (self.vocabularies.source, self.vocabularies.target))
        log.info(f"{len(self.corpus.train.source):,} pairs, vocabularies of {sizes}, {self._parameters():,} weights.")
        slow_start = " The first steps compile, and are slow." if train.xla else ""
        log.info(f"Training on {self.cluster.describe()}, in {self.precision}.{slow_start}")
        with state.signals_deferred():
            if progress.validation_due(train):  # a signal cut it short last time
                validation.run()
                state.checkpoint()
            state.stop_if_signalled()
            if not progress.stop_reason(train):
                self.step.fit(
                    self.training_data(),
                    initial_epoch=progress.step // train.validate_every,
                    epochs=math.ceil(train.step_limit / train.validate_every) if train.step_limit else sys.maxsize,
                    steps_per_epoch=train.validate_every,
                    callbacks=[
                        rate,
                        callbacks.Steps(state),
                        validation,
                        *users_callbacks,
                        callbacks.Checkpoints(state, rate),
                    ],
                )
            state.stop_if_signalled()
        self._last_bleu = validation.last_bleu

    def finish(self) -> dict[str, Any]:
        """Choose the final model on validation data, score it, and write the report."""
        progress = self.progress
        training = {
            "format_version": FORMAT_VERSION,
            "steps": progress.step,
            "stopped_by": progress.stop_reason(self.config.train),
            "best_steps": self._keep_the_best(),
            "training_seconds": round(progress.seconds),
            "parameters": self._parameters(),
            "training_pairs": len(self.corpus.train.source),
        }
        return self.scoring.write_report(
            training | ({"val_before": progress.val_before} if progress.val_before else {})
        )

    def score_again(self, fingerprints: dict[str, str | None]) -> dict[str, Any]:
        """The run is described last, so that repeating the command completes an interrupted one."""
        earlier = self.run.report() or {}
        report = self.scoring.write_report({key: earlier[key] for key in earlier if key not in ("val", "test")})
        self._describe_run(fingerprints)
        return report

    def _vocabularies(self) -> Vocabularies:
        if self.earlier is None:
            vocabularies = self._new_vocabularies()
        else:
            vocabularies = load_vocabularies(self.earlier, self.config)
            vocabularies = vocabularies.for_corpus(self.corpus) if self.starts else vocabularies
            # Fine-tuning an adapter names such rows itself, once it has taken their literals out.
            warns = self.starts and self.config.train.replay is None
            if warns and (words := vocabularies.unknown_targets(self.corpus.train.target + self.corpus.val.target)):
                log.warning(
                    f"Warning: the vocabulary of {self.earlier} lacks {len(words):,} words of these translations, "
                    f"which the model will never write: {', '.join(words[:10])}"
                )
        for split in self.corpus.splits().values() if self.starts else filter(None, [self.corpus.test]):
            check_pieces(vocabularies.source.lengths(split.source), partial(split.origin, "source"))
            check_pieces(vocabularies.target.lengths(split.target), partial(split.origin, "target"))
        return vocabularies.with_search_lists(self.config, self.corpus)

    def _new_vocabularies(self) -> Vocabularies:
        log.info("Learning the vocabularies.")
        return Vocabularies.learn(self.config, self.corpus)

    def _restore_training(self) -> None:
        run = self.run
        if not self.starts:
            self.progress = stored_progress(run)
            if result_differences(run.config(), self.config).keys() & LENGTH_KEYS:
                self.progress.stopped_by_callback = False
        if len(set(self.cluster.gather(self.progress.step))) > 1:
            raise InputError(f"The workers see different checkpoints in {run}. Put it on a disk that they share.")
        if not self.starts:
            restore(run, run.checkpoint_file, training_state(self.model))
            log.info(f"Resuming from step {self.progress.step}.")
        elif self.earlier:
            inherit_weights(self.earlier, self.model, new_gate=self.new_gate)
            if self.new_gate:
                log.info(f"{self.earlier} has no gate for these features, so this run learns a new one.")

    def _describe_run(self, fingerprints: dict[str, str | None]) -> None:
        """Write all that loading needs besides the weights."""
        run, (spec, fingerprint, weights) = self.run, self.images
        terms = terms_for(self.config, self.earlier) if self.starts else terms_of(run)
        if not self.starts:
            # Before the manifest, whose old format says how to read a config that lacks today's keys.
            write_text(run.config_file, dump_config(self.config))
        base = self.config.model.base
        run.write_manifest(
            base_weights=base and checkpoints.fingerprint(checkpoints.model_file(base, checkpoints.WEIGHTS)),
            mmnmt_version=version("mmnmt"),
            features=spec and spec._asdict(),
            image_weights=fingerprint,
            reads_photos=weights is not None,
            data=fingerprints,
            terms=terms,
        )
        if self.starts:  # after the manifest, which marks the folder as a run
            write_text(run.config_file, dump_config(self.config))
        self.vocabularies.save(run.path)
        if weights and weights not in WEIGHT_SOURCES and Path(weights).parent.resolve() != run.path.resolve():
            with written_aside(kept := run.resnet_file(weights)) as copy:
                shutil.copyfile(weights, copy)
            for other in set(run.path.glob("resnet.*")) - {kept}:
                other.unlink()

    def _keep_the_best(self) -> list[int]:
        """Make the model the best one, or the mean of the best, and save it."""
        run, last, validations = self.run, self.progress.step, self.progress.validations
        if last not in dict(validations):  # the last step competes too
            bleu = self.scoring.validate() if self._last_bleu is None else self._last_bleu
            validations = [*validations, (last, bleu or 0.0)]
        steps = best_steps(validations, self.config.train.average_best)
        # From the files, since a user's callback may have changed the model's weights at the end.
        files = (run.checkpoint_file if step == last else run.snapshot_file(step) for step in steps)
        weights = mean_weights((str(path), weights_in(run, path)) for path in files)
        assign(stored_weights(self.model), weights)
        run.write_arrays(run.model_file, weights, steps=steps)
        return steps

    def _parameters(self) -> int:
        return sum(weight.value.shape.num_elements() for weight in self.model.trainable_weights)
