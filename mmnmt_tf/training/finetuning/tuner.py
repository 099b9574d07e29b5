"""Fine-tunes an adapter on a table and on replay, for a set number of steps. The last model is the one that counts."""

import gc
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import keras
import numpy as np

from mmnmt_tf.config import Config
from mmnmt_tf.data.corpus import Split
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.metrics import all_scores
from mmnmt_tf.pretrained.gap_tables import gap_fillings
from mmnmt_tf.runs.folder import FORMAT_VERSION
from mmnmt_tf.runs.loading import LoadedRun, merged_model
from mmnmt_tf.runs.weights import read_out, stored_weights
from mmnmt_tf.storage import digest, write_json
from mmnmt_tf.text.gap_contexts import learn_contexts
from mmnmt_tf.text.real_text.languages import learn_languages
from mmnmt_tf.text.vocabularies import Vocabularies, encode_lines
from mmnmt_tf.training import callbacks
from mmnmt_tf.training.finetuning import lessons, replay, report, schedule
from mmnmt_tf.training.finetuning.lessons import Lesson
from mmnmt_tf.training.finetuning.rows import Pair, in_ordinary_case, sentence_pairs
from mmnmt_tf.training.records import Records
from mmnmt_tf.training.trainer import Trainer
from mmnmt_tf.translation.pipeline import Pipeline
from mmnmt_tf.translation.translator import Translator

log = logging.getLogger(__name__)

_MOST_REPORTED = 200  # rows. Translating all of a large table twice would take longer than training on it.


@dataclass
class Notes:
    """What earlier states of the model wrote. The run keeps it, so that it resumes without its parent."""

    before: dict[str, str]  # by source: of the reported rows, and of the general sentences
    replay: list[Pair]
    drills: list[Pair]  # teach a stock model our symbols
    held_out: list[str]  # just before those rows joined the training


class Tuner(Trainer):
    step_class = lessons.LessonStep
    notes: Notes
    predicted: dict[str, np.ndarray]  # for the replay, by the model before its first step
    _translators: Mapping[int, Translator] = {}  # at most one, by the step whose weights it has

    def begin(self, fingerprints: dict[str, str | None]) -> None:
        if self.starts:
            self.notes = self._first_notes()
            self.predicted = lessons.predictions(self.model, self._lessons(self.notes.replay))
            if self.earlier is None:
                self._learn_word_lists()
        else:
            self._load_notes()
        self._own_lessons = self._lessons_of(self.corpus.train), self._lessons_of(self.corpus.val)
        if not self._own_lessons[0]:
            raise InputError(f"{self.corpus.train.origin('target', 0)}: no row is left to learn. Check the column.")
        self.run.report_file.unlink(missing_ok=True)
        self._describe_run(fingerprints)
        self._save_notes()

    def fit(self, users_callbacks: Sequence[keras.callbacks.Callback] = ()) -> None:
        train, progress = self.config.train, self.progress
        state = callbacks.TrainingState(train, progress, self.cluster, Records(self.run, self.model, progress, keep=1))

        def after_step(batch: int, logs: callbacks.Logs) -> None:
            if progress.step == self._held_out_step():
                self.notes.held_out = self._translate(self.corpus.val.source)
                self._save_notes()
            state.stop_if_signalled()
            if progress.step % train.checkpoint_every == 0 or progress.at_limit(train):
                state.checkpoint()

        assert train.step_limit
        log.info(f"Training for {train.step_limit:,} steps, in {self.precision}. The first step is slow.")
        general = lessons.as_predicted(self._lessons(self.notes.replay), **self.predicted)
        general += self._lessons(self.notes.drills)
        steps = schedule.planned_steps(*self._own_lessons, general, train, self.config.seed, Lesson.size)
        with state.signals_deferred():
            if not progress.at_limit(train):
                self.step.fit(
                    lessons.data_set(steps, self.config.seed, first=progress.step),
                    steps_per_epoch=train.step_limit - progress.step,
                    callbacks=[
                        callbacks.LearningRate(state),
                        callbacks.Steps(state),
                        *users_callbacks,
                        keras.callbacks.LambdaCallback(on_train_batch_end=after_step),
                    ],
                )
            state.stop_if_signalled()

    def finish(self) -> dict[str, Any]:
        run, progress = self.run, self.progress
        run.write_arrays(run.model_file, read_out(stored_weights(self.model)), steps=[progress.step])
        written = self._write_report(
            {
                "format_version": FORMAT_VERSION,
                "steps": progress.step,
                "stopped_by": progress.stop_reason(self.config.train) or "callback",
                "best_steps": [progress.step],
                "training_seconds": round(progress.seconds),
                "parameters": self._parameters(),
                "table_rows": len(self._rows),
                "replay_pairs": len(self.notes.replay) + len(self.notes.drills),
            }
        )
        if progress.step == self.config.train.decay_steps:  # nothing can follow, and it is thrice the model's size
            run.checkpoint_file.unlink()
        return written

    def score_again(self, fingerprints: dict[str, str | None]) -> dict[str, Any]:
        self._load_notes()
        written = self._write_report(self.run.report() or {})
        self._describe_run(fingerprints)
        return written

    @cached_property
    def _rows(self) -> list[Pair]:
        return _rows_of(self.corpus.train) + _rows_of(self.corpus.val)

    @cached_property
    def _reported_rows(self) -> list[Pair]:
        return sorted(self._rows, key=digest)[:_MOST_REPORTED]

    @property
    def _translator(self) -> Translator:
        """Of today's weights, as `translate` would load them."""
        if self.progress.step not in self._translators:
            self._translators = {}
            gc.collect()  # the last one's memory
            model = merged_model(self.config, self.vocabularies, read_out(stored_weights(self.model)))
            run = LoadedRun(self.run, self.config, self.vocabularies, None, model)
            self._translators = {self.progress.step: Translator(Pipeline([run]))}
        return self._translators[self.progress.step]

    @property
    def _languages(self) -> tuple[str, str]:
        return self.config.data.source_language, self.config.data.target_language

    def _translate(self, lines: Sequence[str], beam: int | None = None) -> list[str]:
        none, beam = LineFeatures.none(len(lines)), beam or self.config.decode.beam
        search = self._translator.search_lines(lines, none, beam=beam)
        found = {place: hypotheses[0].text if hypotheses else "" for place, hypotheses in search}
        # With ordinary spaces, as the rows have by now.
        return [" ".join(self._translator.pipeline.target_tokenizer.tokenize(found[place])) for place in sorted(found)]

    def _held_out_step(self) -> int:
        train = self.config.train
        return min(schedule.last_step_without_held_out(train), train.max_steps or train.decay_steps or 0)

    def _new_vocabularies(self) -> Vocabularies:
        written = [*(target for _, target in self._rows), *replay.nouns(self.config.data.target_language)]
        return stock_vocabularies(self.config, written)

    def _learn_word_lists(self) -> None:
        sources, targets = zip(*self._rows, *self.notes.replay, *self.notes.drills, strict=True)
        contexts = learn_contexts([*replay.english(), *(source for source, _ in self._rows)], gap_fillings())
        self.vocabularies = replace(
            self.vocabularies, languages=learn_languages(sources, targets), gap_contexts=contexts
        )

    def _first_notes(self) -> Notes:
        train, rows = self.config.train, self._reported_rows
        log.info("Translating your rows and some general text, before training.")
        sources = sorted({*(source for source, _ in rows), *self.corpus.val.source, *replay.unseen_sentences()})
        before = dict(zip(sources, self._translate(sources), strict=True))
        to_keep, drills = replay.replay_pairs(
            lambda lines: self._translate(lines, beam=1),
            self.config.data.target_language,
            count=(train.decay_steps or 0) * schedule.replayed_in_a_step(train),
            is_stock=self.earlier is None,
            hint_articles=self.config.text.hint_articles,
        )
        corrected = replay.corrected_words(rows, [before[source] for source, _ in rows])
        to_keep, drills = (replay.without(corrected, pairs) for pairs in (to_keep, drills))
        return Notes(before, sorted(to_keep, key=lambda pair: len(pair[1])), drills, held_out=[])

    def _lessons_of(self, split: Split) -> list[Lesson]:
        """Without those that hold a character which the model cannot write."""
        by_row = sentence_pairs(_rows_of(split), self.vocabularies, self.config.data.target_language)
        known = [target for _, target in (*self.notes.replay, *self._rows)]
        pairs = in_ordinary_case([pair for row in by_row for pair in row], known)
        places = [place for place, row in enumerate(by_row) for _ in row]
        codec, kept, faults = self.vocabularies.pretrained, [], []
        for place, (_, target), lesson in zip(places, pairs, self._lessons(pairs), strict=True):
            if codec.unknown_id in lesson.target:
                characters = " ".join(sorted(set(target) - set(codec.alphabet) - set(" \n")))
                faults.append(f"{split.origin('target', place)}: the model cannot write {characters}")
            else:
                kept.append(lesson)
        if faults:
            log.warning("\n  ".join([f"Warning: left out of training ({len(faults):,} in all):", *faults[:5]]))
        return kept

    def _lessons(self, pairs: Sequence[Pair]) -> list[Lesson]:
        if not pairs:
            return []
        masker, codec = self.vocabularies.masker(self.config.data.target_language), self.vocabularies.pretrained
        assert masker
        sources, targets = (encode_lines(codec, side) for side in masker.mask_pairs(*zip(*pairs, strict=True)))
        return [
            lessons.by_heart([*self.vocabularies.prefix, *source, codec.end_id], [*target, codec.end_id])
            for source, target in zip(sources, targets, strict=True)
        ]

    def _write_report(self, training: dict[str, Any]) -> dict[str, Any]:
        log.info("Translating your rows and the general text again.")
        (sources, targets), general = zip(*self._reported_rows, strict=True), replay.unseen_sentences()
        val, after = self.corpus.val, self._translate([*sources, *general])

        def compared(lines: Sequence[str], now: Sequence[str]) -> report.Compared:
            return report.Compared(lines, [self.notes.before[line] for line in lines], now)

        def scores(lines: Sequence[str]) -> dict[str, Any]:
            return all_scores(list(map(self._translator.for_scoring, lines)), [val.references], self._languages[1])

        held_out = compared(val.source, self.notes.held_out)
        step = min(self._held_out_step(), training["steps"])
        written = training | {
            "beam": self.config.decode.beam,
            "rows": report.against_targets(compared(sources, after[: len(sources)]), targets),
            "held_out": report.against_targets(held_out, val.target) | {"step": step},
            "general": report.against_before(compared(general, after[len(sources) :]), self._languages),
            "val_before": scores(held_out.before),
            "val": scores(held_out.after),
        }
        written["worse"] = list(report.what_got_worse(written))
        write_json(self.run.report_file, written)
        return written

    def _save_notes(self) -> None:
        self.run.write_arrays(self.run.replay_file, self.predicted, notes=asdict(self.notes))

    def _load_notes(self) -> None:
        self.predicted = self.run.read_arrays(self.run.replay_file)
        self.notes = Notes(**self.run.read_notes(self.run.replay_file)["notes"])


def stock_vocabularies(config: Config, written: Sequence[str]) -> Vocabularies:
    """A stock model gains every letter that it may have to write, however rare that is in the table."""
    letters = "".join(sorted(set("".join(written))))
    # Those letters are no text. An `a` among them would pass for a German word, and English captions would be copied.
    return replace(Vocabularies.for_base(config, [], [letters * 100]), languages={})


def _rows_of(split: Split) -> list[Pair]:
    return list(zip(split.source, split.target, strict=True))
