"""Measures how much of real text survives a run, on Multi30K's validation captions, and prints JSON."""

import argparse
import json
import random
import re
import string
from pathlib import Path
from statistics import fmean
from typing import Any

import sacrebleu

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.text.lines import read_lines

Case = tuple[str, list[str]]  # a caption, and the literals in it


def made_up_literals(draw: random.Random) -> dict[str, str]:
    """One of each kind. None of them is in Multi30K."""

    def word() -> str:
        return "".join(draw.choice("bdfgkłmnprsštvz") + draw.choice("aeiouéö") for _ in range(draw.randint(3, 4)))

    def name() -> str:
        return word().capitalize()

    return {
        "number": str(draw.randint(10_000, 999_999)),
        "price": f"{draw.choice('$€')}{draw.randint(1000, 9999):,}.{draw.randint(10, 99)}",
        "time": f"{draw.randint(13, 23)}:{draw.randint(10, 59)}",
        "name": f"{name()} {name()}",
        "brand": draw.choice([name(), f"{name()} & {name()}", "".join(draw.sample(string.ascii_uppercase, 5))]),
        "link": draw.choice([f"https://{word()}.example.com/a?id={draw.randint(1, 99)}", f"{word()}@example.org"]),
        "address": f"{draw.randint(100, 999)} {name()} {draw.choice(['Street', 'Road', 'Avenue'])}",
        "hashtag": draw.choice("#@") + word(),
        "emoji": draw.choice(["🐶", "🎉🎉", "👩‍🚒", "❤️", "🇩🇪", "👍🏽"]),
        "script": draw.choice(["東京タワー", "Москва", "القاهرة", "ภูเก็ต"]),
    }


_ENDINGS = {
    "number": " with the number {}",
    "price": " for {}",
    "time": " at {}",
    "name": " with {}",
    "brand": " near a {} store",
    "link": " and a sign says {}",
    "address": " at {}",
    "hashtag": " {}",
    "script": " in {}",
}


def with_literals(captions: list[str], seed: int = 0) -> list[Case]:
    """One to three in each caption: as its subject, after one of its words, or in a phrase at its end."""
    draw, cases = random.Random(seed), []
    for caption in captions:
        literals = made_up_literals(draw)
        text, kinds = caption.rstrip(" ."), draw.sample(sorted(literals), draw.randint(1, 3))
        for kind in sorted(kinds, key=lambda kind: kind != "emoji"):
            if kind == "emoji":
                words = text.split()
                words.insert(draw.randint(min(2, len(words)), len(words)), literals[kind])
                text = " ".join(words)
            elif kind == "name" and (subject := re.match(r"A (?:man|woman|boy|girl)\b", text)):
                text = literals[kind] + text[subject.end() :]
            else:
                text += _ENDINGS[kind].format(literals[kind])
        cases.append((f"{text}.", [literals[kind] for kind in kinds]))
    return cases


def in_threes(lines: list[str]) -> list[str]:
    return [" ".join(lines[start : start + 3]) for start in range(0, len(lines), 3)]


def measure(translator: Any, sources: list[str], references: list[str]) -> tuple[dict[str, float], list[str]]:
    """The figures, and all lines that were translated for them."""

    def bleu(lines: list[str]) -> float:
        return sacrebleu.BLEU(lowercase=True).corpus_score(lines, [in_threes(references)]).score

    cases = with_literals(sources)
    words = sorted({word for line in sources for word in re.findall(r"\b[a-z]{4,}\b", line)})[::3]
    lines = {
        "literals": [caption for caption, _ in cases],
        "apart": sources,
        "together": in_threes(sources),
        "words": words,
        "upper": [line.upper() for line in sources],
        "lower": [line.lower() for line in sources],
    }
    found = {name: translator.translate(each) for name, each in lines.items()}
    kept = [literal in line for (_, each), line in zip(cases, found["literals"], strict=True) for literal in each]
    figures = {
        "literals": len(kept),
        "literals_kept": fmean(kept),
        "bleu_apart": bleu(in_threes(found["apart"])),
        "bleu_together": bleu(found["together"]),
        "single_words": len(words),
        "single_words_that_give_one": fmean(len(line.split()) == 1 for line in found["words"]),
        "most_words_for_one": max(len(line.split()) for line in found["words"]),
        "same_in_capitals": fmean(a.lower() == b.lower() for a, b in zip(found["upper"], found["lower"], strict=True)),
    }
    return figures, lines["literals"] + lines["together"] + words


def export_agreement(translator: Any, export: Path, lines: list[str]) -> float:
    import tensorflow as tf

    model = tf.saved_model.load(str(export))
    found = []
    for start in range(0, len(lines), 32):
        text = tf.constant(lines[start : start + 32])
        photos = {"image": tf.fill(text.shape, "")} if translator.pipeline.multimodal else {}
        found += [
            line.decode() for line in model.signatures["serving_default"](text=text, **photos)["translation"].numpy()
        ]
    return fmean(a == b for a, b in zip(found, translator.translate(lines), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--data", type=Path, default="data", help="Multi30K's folder")
    parser.add_argument("--export", type=Path, help="one version of the run's export, to compare with")
    args = parser.parse_args()
    sources, references = (read_lines(Multi30K(args.data).text("val", side))[:300] for side in ("en", "de"))
    start_tensorflow()
    from mmnmt_tf import Translator

    translator = Translator.load(args.run)
    figures, lines = measure(translator, sources, references)
    if args.export:
        figures["export_agrees"] = export_agreement(translator, args.export, lines)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
