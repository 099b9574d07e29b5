"""Says which translations deserve a person's look, and why. It needs neither a model nor TensorFlow."""

from collections.abc import Collection, Mapping, Sequence

from mmnmt_tf.config import Config
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.meaning_tables import Meaning
from mmnmt_tf.text.lines import check_aligned, checked_text
from mmnmt_tf.text.review.ambiguity import ambiguous, doubtful_words
from mmnmt_tf.text.review.checks import CHECKS
from mmnmt_tf.text.review.english import ENGLISH
from mmnmt_tf.text.review.french import FRENCH
from mmnmt_tf.text.review.german import GERMAN
from mmnmt_tf.text.review.language import UNKNOWN, WORD, Text, plain
from mmnmt_tf.text.review.terms import GlossaryCheck

__all__ = ["kind_of", "low_score_of", "review"]

LANGUAGES = {language.code: language for language in (ENGLISH, GERMAN, FRENCH)}
# Mean log-probabilities. A pretrained model is sure of most of its small pieces, even in a wrong translation.
LOW_SCORE, LOW_SCORE_OF_PRETRAINED = -1.0, -0.4


def review(
    sources: Sequence[str],
    translations: Sequence[str],
    languages: tuple[str, str] = ("en", "de"),
    *,
    glossary: Mapping[str, str | list[Meaning]] | None = None,
    scores: Sequence[float | None] | None = None,
    low_score: float = LOW_SCORE,
    settled: Sequence[Collection[str]] | None = None,
) -> list[list[str]]:
    """Short notes for each pair, and none where nothing looks wrong. A note is `kind` or `kind: details`.

        review(["Two dogs do not run."], ["Zwei Hunde rennen."])  # [["negation lost"]]

    `scores` are the model's for its translations. `settled` has each pair's words whose meaning its photo shows.
    """
    if isinstance(sources, str) or isinstance(translations, str):
        raise InputError('Give lists, as in review(["A dog runs."], ["Ein Hund rennt."]).')
    sources, translations = checked_text(sources, "The sentences"), checked_text(translations, "The translations")
    scores = [None] * len(sources) if scores is None else scores
    settled = [()] * len(sources) if settled is None else settled
    for name, entries in {"translations": translations, "scores": scores, "settled words": settled}.items():
        check_aligned({"sentences": len(sources), name: len(entries)})
    fixed = {term: each for term, each in (glossary or {}).items() if isinstance(each, str)}
    own_meanings = {term: each for term, each in (glossary or {}).items() if not isinstance(each, str)}
    terms, doubtful = GlossaryCheck(fixed), doubtful_words(*languages) | own_meanings
    ours, theirs = (LANGUAGES.get(code, UNKNOWN) for code in languages)
    found = []
    for source, translation, score, shown in zip(sources, translations, scores, settled, strict=True):
        texts = Text(source, ours), Text(translation, theirs)
        notes = [*(note for check in CHECKS for note in check(*texts)), *ambiguous(*texts, doubtful, shown)]
        notes = _with_glossary(notes, *texts, terms) if fixed else notes
        unsure = ["low confidence"] if score is not None and score < low_score else []
        found.append(list(dict.fromkeys([*notes, *unsure])))
    return found


def low_score_of(config: Config) -> float:
    return LOW_SCORE_OF_PRETRAINED if config.model.base else LOW_SCORE


def kind_of(note: str) -> str:
    return note.partition(":")[0]


def _with_glossary(notes: list[str], source: Text, translation: Text, terms: GlossaryCheck) -> list[str]:
    """A glossary may ask for a name to change or for a word to stay English, and it settles a word's meaning."""
    wanted = terms.terms_in(source.prose)
    covered = set(WORD.findall(plain(" ".join([*wanted, *wanted.values()]))))
    notes = [note for note in notes if not _is_only_about(note, covered)]
    return [*notes, *terms.notes(source.prose, translation.prose)]


def _is_only_about(note: str, words: set[str]) -> bool:
    kind, _, details = note.partition(":")
    return kind.startswith(("name", "left in", "ambiguous")) and words.issuperset(WORD.findall(plain(details)))
