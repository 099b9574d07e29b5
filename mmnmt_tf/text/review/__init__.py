"""Says which translations deserve a person's look, and why. It needs neither a model nor TensorFlow."""

from collections.abc import Mapping, Sequence

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import check_aligned, checked_text
from mmnmt_tf.text.review.checks import CHECKS
from mmnmt_tf.text.review.english import ENGLISH
from mmnmt_tf.text.review.french import FRENCH
from mmnmt_tf.text.review.german import GERMAN
from mmnmt_tf.text.review.language import UNKNOWN, WORD, Text, plain
from mmnmt_tf.text.review.terms import GlossaryCheck

__all__ = ["kind_of", "review"]

LANGUAGES = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH}
LOW_SCORE = -1.0  # a mean log-probability: the model gave its own tokens about one chance in three


def review(
    sources: Sequence[str],
    translations: Sequence[str],
    languages: tuple[str, str] = ("en", "de"),
    *,
    glossary: Mapping[str, str] | None = None,
    scores: Sequence[float | None] | None = None,
    notes: Sequence[Sequence[str]] | None = None,
) -> list[list[str]]:
    """Short notes for each pair, and none where nothing looks wrong. A note is `kind` or `kind: details`.

        review(["Two dogs do not run."], ["Zwei Hunde rennen."])  # [["negation lost"]]

    `scores` are the model's for its translations. `notes` are ready-made ones for each pair, which follow ours.
    """
    if isinstance(sources, str) or isinstance(translations, str):
        raise InputError('Give lists, as in review(["A dog runs."], ["Ein Hund rennt."]).')
    sources, translations = checked_text(sources, "The sentences"), checked_text(translations, "The translations")
    scores = [None] * len(sources) if scores is None else scores
    notes = [()] * len(sources) if notes is None else notes
    for name, entries in {"translations": translations, "scores": scores, "notes": notes}.items():
        check_aligned({"sentences": len(sources), name: len(entries)})
    terms, found = GlossaryCheck(glossary) if glossary else None, []
    for source, translation, score, given in zip(sources, translations, scores, notes, strict=True):
        unsure = ["low confidence"] if score is not None and score < LOW_SCORE else []
        found.append(list(dict.fromkeys([*_notes(source, translation, languages, terms), *unsure, *given])))
    return found


def kind_of(note: str) -> str:
    return note.partition(":")[0]


def _notes(source: str, translation: str, languages: tuple[str, str], terms: GlossaryCheck | None) -> list[str]:
    ours, theirs = (LANGUAGES.get(code, UNKNOWN) for code in languages)
    texts = Text(source, ours), Text(translation, theirs)
    notes = [note for check in CHECKS for note in check(*texts)]
    if terms is None:
        return notes
    # A glossary may ask for a name to change, or for a word to stay English.
    wanted = terms.terms_in(texts[0].prose)
    settled = set(WORD.findall(plain(" ".join([*wanted, *wanted.values()]))))
    notes = [note for note in notes if not _is_only_about(note, settled)]
    return [*notes, *terms.notes(texts[0].prose, texts[1].prose)]


def _is_only_about(note: str, words: set[str]) -> bool:
    return note.startswith(("name", "left in")) and words.issuperset(WORD.findall(plain(note.partition(":")[2])))
