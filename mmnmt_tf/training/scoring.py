"""Scores the model of a run on its validation and test splits."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from mmnmt_tf.data.corpus import Corpus
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.evaluation.metrics import all_scores, bleu
from mmnmt_tf.runs.loading import LoadedRun
from mmnmt_tf.storage import write_json, write_text
from mmnmt_tf.translation.pipeline import Pipeline
from mmnmt_tf.translation.translator import Translator

log = logging.getLogger(__name__)

_SAMPLES = 3


class Scoring:
    def __init__(self, run: LoadedRun, corpus: Corpus, features: Mapping[str, LineFeatures]) -> None:
        self.folder, self.config, self.corpus, self.features = run.folder, run.config, corpus, features
        self.translator = Translator(Pipeline([run]))

    def validate(self, interrupted: Callable[[], bool] = lambda: False) -> float | None:
        """BLEU, or None if `interrupted` comes true."""
        val = self.corpus.val
        lines = self._translate("val", self.config.train.validation_beam, interrupted)
        for source, line in zip(val.source[:_SAMPLES], lines, strict=False):
            log.info(f"    {source}\n  → {line}")
        return bleu(lines, val.references, self.config.data.target_language) if lines else None

    def scores(self, name: str) -> tuple[dict[str, Any], list[str]]:
        """Of one split, with the translations behind them."""
        beam = self.config.decode.beam
        log.info(f"Translating the {name} split with a beam of {beam}.")
        lines = self._translate(name, beam)
        return all_scores(lines, [self.corpus.splits()[name].references], self.config.data.target_language), lines

    def write_report(self, training: Mapping[str, Any]) -> dict[str, Any]:
        """`training` is what the report says of how the model came about."""
        report = {**training, "beam": self.config.decode.beam, "val": self.scores("val")[0]}
        if self.config.data.extra_data:
            report["extra_data"] = self.config.data.extra_data
        test_file = self.folder.path / f"test.{self.config.data.target_language}"
        if self.corpus.test:
            report["test"], lines = self.scores("test")
            write_text(test_file, "".join(f"{line}\n" for line in lines))
        else:
            test_file.unlink(missing_ok=True)
        write_json(self.folder.report_file, report)
        return report

    def _translate(self, name: str, beam: int, interrupted: Callable[[], bool] = lambda: False) -> list[str]:
        source = self.corpus.splits()[name].source
        lines = [""] * len(source)
        for place, hypotheses in self.translator.search_lines(source, self.features[name], beam=beam):
            if interrupted():
                return []
            lines[place] = self.translator.for_scoring(hypotheses[0].text) if hypotheses else ""
        return lines
