"""Measures the photo's choice through `Translator.translate`, on four fifths of DejaVu's words and on test 2016.

python -m tools.check_meanings en-de --dejavu dejavu --data data
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mmnmt_tf
from mmnmt_tf.config.schema import SIGLIP_POOLED_WEIGHTS
from mmnmt_tf.data.multi30k import SPLITS, Multi30K
from mmnmt_tf.evaluation.metrics import bleu
from mmnmt_tf.images.cache import cached_features
from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.text.lines import read_lines
from tools.dejavu import Case, DejaVu

_CUE = re.compile(r"(?i)\b(she|her|herself|wom[ae]n\w*|females?|girls?|lady|ladies)\b")


def captions_with_photos(data: Path, split: str, language: str) -> list[list[Any]]:
    """The sources, their references and their photos."""
    multi30k, stem = Multi30K(data), SPLITS[split]
    columns = map(read_lines, (multi30k.text(stem, "en"), multi30k.text(stem, language), multi30k.photo_list(stem)))
    rows = [(*pair, photo) for *pair, name in zip(*columns, strict=True) if (photo := multi30k.photo(name))]
    return list(map(list, zip(*rows, strict=True)))


def tokenized_bleu(translator: Any, translations: Sequence[str], references: Sequence[str]) -> float:
    ours, theirs = ([translator.for_scoring(line) for line in lines] for lines in (translations, references))
    return bleu(ours, theirs, translator.pipeline.config.data.target_language)


def features(photos: Sequence[Path]) -> np.ndarray:
    return cached_features(photos, SIGLIP_POOLED_WEIGHTS).take(range(len(photos)))[:, 0]


def translated(translator: Any, cases: Sequence[Case]) -> tuple[list[str], list[str]]:
    """Without photos, and with them."""
    sentences = [case.sentence for case in cases]
    distinct = list(dict.fromkeys(sentences))
    plain = dict(zip(distinct, translator.translate(distinct), strict=True))
    return [plain[each] for each in sentences], translator.translate(
        sentences, features([case.photo for case in cases])
    )


def check_dejavu(translator: Any, dejavu: DejaVu, language: str) -> Iterator[str]:
    cases, (plain, shown) = dejavu.ambiguous, translated(translator, dejavu.ambiguous)
    swapped = [shown[place ^ 1] for place in range(len(cases))]  # both meanings have the same sentence
    unjudged = {
        (case.item & ~1, translation)
        for case, *translations in zip(cases, plain, shown, strict=True)
        for translation in translations
        if dejavu.verdict(case.item, translation) == "unjudged"
    }
    yield from (f"  To judge, for items {item} and {item + 1}: {text}" for item, text in sorted(unjudged))
    words, table = {dejavu.senses[case.item]["word"] for case in cases}, meaning_tables.ambiguous_words(language)
    yield f"{len(cases)} sentences with {len(words)} words, of which the table has {len(words & table.keys())}."
    for name, translations in {"No photo": plain, "Their photos": shown, "Swapped photos": swapped}.items():
        yield f"{name}: {dejavu.shares(translations)}."
    changed = [pair for pair in zip(*translated(translator, dejavu.settled), strict=True) if pair[0] != pair[1]]
    yield from (f"  {before} -> {after}" for before, after in changed)
    yield f"A photo of the other meaning changes {len(changed)} of {len(dejavu.settled)} settled captions."


def check_test_set(translator: Any, data: Path, language: str) -> Iterator[str]:
    sources, references, photos = captions_with_photos(data, "test", language)
    plain, shown = translator.translate(sources), translator.translate(sources, features(photos))
    yield from (f"  {before} -> {after}" for before, after in zip(plain, shown, strict=True) if before != after)
    without, within = (tokenized_bleu(translator, each, references) for each in (plain, shown))
    yield f"Test 2016: BLEU {within:.2f} with photos and {without:.2f} without."

    # With the plural, and as the end of a compound.
    forms = {found[1].translations[0].lower() for found in meaning_tables.people(language).values()}
    feminine = re.compile(rf"(?i)(?:{'|'.join(map(re.escape, forms))})(?:nen|s)?\b")
    rows = [
        [bool(feminine.search(line)) for line in lines]
        for source, *lines in zip(sources, references, plain, shown, strict=True)
        if not _CUE.search(source)
    ]
    wanted = [row for row in rows if row[0]]
    yield (
        f"Of {len(wanted)} references with a feminine noun and no cue in the English, we have one in "
        f"{sum(row[2] for row in wanted)} with photos and {sum(row[1] for row in wanted)} without. The photo takes "
        f"{sum(row[1] and not row[2] for row in wanted)} of those away, and adds one to "
        f"{sum(row == [False, False, True] for row in rows)} captions whose reference has none."
    )


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--dejavu", type=Path, help="DejaVu's folder.")
    parser.add_argument("--data", type=Path, help="Multi30K's folder.")
    return parser.parse_args()


def main() -> None:
    args = arguments(__doc__)
    translator = mmnmt_tf.Translator.load(args.run)
    language = translator.pipeline.config.data.target_language
    if args.dejavu:
        print(*check_dejavu(translator, DejaVu(args.dejavu, language, tuning=False), language), sep="\n", flush=True)
    if args.data:
        print(*check_test_set(translator, args.data, language), sep="\n")


if __name__ == "__main__":
    main()
