"""Scores a run on every test set of Multi30K that a folder holds."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.data.multi30k import TEST_SETS, Multi30K
from mmnmt_tf.data.photo_list import check_listed
from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.metrics import all_scores, cased_scores
from mmnmt_tf.text.lines import align_files, read_lines
from mmnmt_tf.text.moses import Moses

if TYPE_CHECKING:
    from mmnmt_tf.translation.translator import Translator

log = logging.getLogger(__name__)


class EvaluationSet(NamedTuple):
    name: str
    sources: list[str]
    references: list[str]
    photos: list[Path | None]  # all None for a text-only run


def find_test_sets(config: Config, data_dir: Path) -> list[EvaluationSet]:
    multi30k, languages = Multi30K(data_dir), (config.data.source_language, config.data.target_language)
    found = []
    for name, stem in TEST_SETS.items():
        paths = [multi30k.text(stem, language) for language in languages]
        if not all(path.exists() for path in paths):
            continue
        files: dict[str, list[Any]] = {str(path): read_lines(path) for path in paths}
        sources, references = (files[str(path)] for path in paths)
        photos: list[Path | None] = [None] * len(sources)
        if config.reads_photos and (names := multi30k.photo_list(stem)).exists():
            photos = files[str(names)] = [multi30k.photo(line) for line in read_lines(names)]
            check_listed(photos, names)
        align_files(files)
        found.append(EvaluationSet(name, sources, references, photos[: len(sources)]))
    if found:
        return found
    if multi30k.raw.is_dir():
        raise InputError(
            f"{multi30k.raw} has no test set in both {' and '.join(languages)}. Check the run's languages."
        )
    raise multi30k.missing(multi30k.raw)


def score_test_set(translator: Translator, test: EvaluationSet, beam: int | None) -> dict[str, Any]:
    """A model that needs its photo is scored on the lines that have one, and has no scores if there are none."""
    pipeline = translator.pipeline
    kept = [line for line, photo in enumerate(test.photos) if photo or not pipeline.needs_photo]
    row = {
        "extra_data": pipeline.config.data.extra_data,
        "test_set": test.name,
        "lines": len(test.sources),
        "scored": len(kept),
        "with_photo": sum(map(bool, test.photos)),
    }
    if not kept:
        return row
    log.info(f"Translating {len(kept):,} lines of test {test.name} with {pipeline.runs[0].folder}.")
    photos = [test.photos[line] for line in kept]
    lines, features = translator.prepare([test.sources[line] for line in kept], photos)
    if any(photos):  # through the cache, which training has often filled
        features = translator.photo_inputs.of_photos(photos)
    beam = beam or pipeline.config.decode.beam
    found = dict(translator.search_lines(lines, features, beam=beam))
    best, references = [found[place][0].text for place in range(len(kept))], [test.references[line] for line in kept]
    language = pipeline.config.data.target_language
    moses = Moses(language, rules=pipeline.config.text.rules)
    tokenized = [" ".join(moses.tokenize(line)) for line in references]
    return row | {
        "beam": beam,
        "writes_capitals": not pipeline.config.text.lowercase,
        "tokenized": all_scores(list(map(translator.for_scoring, best)), [tokenized], language),
        "cased": cased_scores(list(map(translator.for_people, best)), [references], language),
    }
