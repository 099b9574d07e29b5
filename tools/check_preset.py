"""Measures what a preset's card says of real text: meaning, general text and glossaries.

python tools/check_preset.py en-de-small --data data --general general --meaning tests/pretrained/*meaning.tsv
"""

import argparse
import difflib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import sacrebleu

import mmnmt_tf
from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.text.lines import read_lines

GENERAL = {"everyday sentences": "tatoeba/en-{language}/dev", "news": "ntrex/dev"}
Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    header, *lines = (line.split("\t") for line in read_lines(path))
    return [dict(zip(header, [*line, ""], strict=False)) for line in lines]


def failures(translator: mmnmt_tf.Translator, rows: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """A good translation of a row matches its expression `must`, and not `never`."""
    translations = translator.translate([row["en"].replace(r"\n", "\n") for row in rows])
    for row, translation in zip(rows, translations, strict=True):
        if not re.search(row["must"], translation) or (row["never"] and re.search(row["never"], translation)):
            yield row, translation


def check_glossary(run: str, translator: mmnmt_tf.Translator, terms: dict[str, str], data: Path) -> list[str]:
    """On validation captions, at most three for each term."""
    pairs = list(zip(*(read_lines(Multi30K(data).text("val", side)) for side in ("en", "de")), strict=True))
    cases = [
        (term, *pair)
        for term in terms
        for pair in [pair for pair in pairs if re.search(rf"(?i)\b{term}\b", pair[0])][:3]
    ]
    sources = [source for _, source, _ in cases]
    plain, hinted = translator.translate(sources), mmnmt_tf.Translator.load(run, glossary=terms).translate(sources)
    lines, rests = [], ([], [], [])  # type: ignore[var-annotated]
    for (term, source, reference), before, after in zip(cases, plain, hinted, strict=True):
        if _stem(terms[term]) not in _plain(after):
            lines.append(f"  {terms[term]}: {source} -> {after}")
        # The term's own words cannot match the reference. So both sides lose the words in which they differ for it.
        used = [_stem(each) for name, each in terms.items() if re.search(rf"(?i)\b{name}", source)]
        usual = [_stem(each) for each in _usual_words(before, after, used)]
        for rest, line in zip(rests, (before, after, reference), strict=True):
            words = re.findall(r"\w+|\S", line)
            rest.append(" ".join(word for word in words if not any(each in _plain(word) for each in used + usual)))
    neutral = [[" ".join(map(_without_agreement, line.split())) for line in rest] for rest in rests]
    (without, within), (neutral_without, neutral_within) = (
        [sacrebleu.corpus_bleu(each, [sides[2]], lowercase=True, force=True).score for each in sides[:2]]
        for sides in (rests, neutral)
    )
    share = 1 - len(lines) / len(cases)
    return [
        *lines,
        f"Glossary: the term appears in {share:.1%} of {len(cases)} captions.",
        f"BLEU on the rest of those: {within:.2f}, and {without:.2f} without the glossary.",
        f"The same without the endings that agree with a noun: {neutral_within:.2f} and {neutral_without:.2f}.",
    ]


def _usual_words(before: str, after: str, used: Sequence[str]) -> list[str]:
    """The nouns that stand, without a glossary, where its terms stand with it."""
    old, new = (re.findall(r"\w+|\S", line) for line in (before, after))
    return [
        word
        for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if any(stem in _plain(" ".join(new[new_start:new_end])) for stem in used)
        and old[start:end] != new[new_start:new_end]
        for word in old[start:end]
        if word[0].isupper() and len(word) > 2 and not word.startswith("Ein")
    ]


def _without_agreement(word: str) -> str:
    """A term of another gender rightly changes its article, its adjectives and its pronouns."""
    if re.fullmatch("(?i)d(er|ie|as|em|en|es)", word):
        return "d"
    return re.sub("(?<=...)e[mnrs]?$", "", word) if word.islower() or word.startswith("Ein") else word


def _plain(text: str) -> str:
    return text.lower().translate(str.maketrans("äöü", "aou"))


def _stem(word: str) -> str:
    return re.sub("(?<=...)e$", "", _plain(word.split()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--meaning", type=Path, nargs="*", default=[], help="Tables with en, must and never.")
    parser.add_argument("--general", type=Path, help=f"A folder with {' and '.join(GENERAL.values())}.")
    parser.add_argument("--glossary", type=Path, help="A table of unusual terms, with en and de.")
    parser.add_argument("--data", type=Path, default=Path("data"), help="Multi30K's folder.")
    args = parser.parse_args()
    translator = mmnmt_tf.Translator.load(args.run)
    language = translator.pipeline.config.data.target_language
    for path in args.meaning:
        failed = list(failures(translator, rows := read_rows(path)))
        print(*(f"  {row['kind']}: {row['en']} -> {translation!r}" for row, translation in failed), sep="\n")
        print(f"{path.name}: {len(rows) - len(failed)} of {len(rows)} pass.", flush=True)
    for name, stem in GENERAL.items() if args.general else []:
        stem = stem.format(language=language)
        sources, references = (read_lines(args.general / f"{stem}.{side}") for side in ("en", language))
        print(
            f"chrF on {name}: {sacrebleu.corpus_chrf(translator.translate(sources), [references]).score:.2f}",
            flush=True,
        )
    if args.glossary:
        terms = {row["en"]: row["de"] for row in read_rows(args.glossary)}
        print(*check_glossary(args.run, translator, terms, args.data), sep="\n")


if __name__ == "__main__":
    main()
