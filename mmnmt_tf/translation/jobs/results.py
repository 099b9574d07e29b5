"""Makes each row's result, with its notes for review, and counts those notes."""

import logging
from collections import Counter

from mmnmt_tf.config import Config
from mmnmt_tf.data.tables import Result
from mmnmt_tf.text.review import kind_of, low_score_of, review
from mmnmt_tf.translation.glossary import Entries
from mmnmt_tf.translation.jobs.rows import Row
from mmnmt_tf.translation.jobs.running import Translated

log = logging.getLogger(__name__)

Results = list[tuple[Row, Result]]


class Reviewer:
    def __init__(self, config: Config, glossary: Entries | None) -> None:
        self._config, self._glossary = config, glossary
        self._reviewed, self._flagged, self._kinds = 0, 0, Counter[str]()

    def results(self, chunk: Translated) -> Results:
        best = [found[0] for _, found in chunk if found]
        notes = review(
            [row.record.source for row, found in chunk if found],
            [each.text for each in best],
            (self._config.data.source_language, self._config.data.target_language),
            glossary=self._glossary,
            scores=[each.score for each in best],
            low_score=low_score_of(self._config),
            settled=[each.settled for each in best],
        )
        self._reviewed += len(notes)
        self._flagged += sum(map(bool, notes))
        self._kinds.update(kind for each in notes for kind in dict.fromkeys(map(kind_of, each)))
        good = (Result(one.text, round(one.score, 6), "", "; ".join(its)) for one, its in zip(best, notes, strict=True))
        return [(row, next(good) if found else Result(error=row.error)) for row, found in chunk]

    def report(self) -> None:
        if self._reviewed:
            counts = ", ".join(f"{kind} {count:,}" for kind, count in self._kinds.most_common())
            log.info(f"To review: {self._flagged:,} of {self._reviewed:,} translations{counts and f' ({counts})'}.")


def by_record(results: Results) -> list[Results]:
    records: list[Results] = []
    for row, result in results:
        if not row.follows:
            records.append([])
        records[-1].append((row, result))
    return records
