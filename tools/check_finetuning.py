"""Fine-tunes a preset on some tables, and prints a line of JSON for each: what it learnt, forgot and cost.

python tools/check_finetuning.py en-de-small --data data                     # the three tables of 40 rows
python tools/check_finetuning.py en-de-small --data data --tables 400 4000   # so many pairs of Multi30K
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mmnmt_tf
from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.evaluation.metrics import bleu
from mmnmt_tf.pretrained.meaning_tables import ambiguous_words, stored_vectors
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.text.lines import read_lines

TABLES = Path(__file__).parents[1] / "results" / "finetuning"
DOG = {"de": ("Hund", "Köter"), "fr": ("chien", "cabot")}  # its usual translation, and the one to teach
MOST_ROWS_CHECKED = 200
Pair = tuple[str, str]


class Case(NamedTuple):
    rows: list[Pair]
    term: str
    new_captions: list[str]  # that should get the term
    validation: list[Pair]


def read_table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(read_lines(TABLES / f"{name}.tsv"), delimiter="\t"))


def multi30k(data: Path, split: str, language: str) -> list[Pair]:
    return list(zip(*(read_lines(Multi30K(data).text(split, side)) for side in ("en", language)), strict=True))


def written_case(name: str, language: str, validation: list[Pair]) -> Case:
    new = [row for row in read_table("new_captions") if row["table"] == name]
    rows = [(row["en"], row[language]) for row in read_table(name)]
    return Case(rows, new[0][language], [row["en"] for row in new], validation)


def multi30k_case(count: int, taught: int, language: str, data: Path, validation: list[Pair]) -> Case:
    """Training pairs, of which `taught` have a new word for a dog, and the others have no dog."""
    (old, new), train = DOG[language], list(dict(multi30k(data, "train", language)).items())

    def with_a_dog(pairs: list[Pair]) -> list[Pair]:
        return [pair for pair in pairs if re.search(r"\bdog\b", pair[0]) and re.search(rf"\b{old}\b", pair[1])]

    def without(pairs: list[Pair]) -> list[Pair]:
        return [pair for pair in pairs if "dog" not in pair[0].lower()]

    rows = [(source, re.sub(rf"\b{old}\b", new, target)) for source, target in with_a_dog(train)[:taught]]
    unseen = [source for source, _ in with_a_dog(multi30k(data, "val", language))]
    return Case([*rows, *without(train)][:count], new, unseen, without(validation))


def finetune(parent: str, rows: list[Pair], language: str, out: Path, settings: list[str]) -> dict[str, Any]:
    """In a process of its own, as a user would run it."""
    with (table := out.with_suffix(".csv")).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("en", language), *rows])
    command = [sys.executable, "-m", "mmnmt_tf", "finetune", parent, str(table), f"--out={out}"]
    started = time.perf_counter()
    process = subprocess.Popen([*command, *(f"--set={each}" for each in settings)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Fine-tuning on {table} failed.")
    return {
        "wall_seconds": round(time.perf_counter() - started),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "memory_gb": round(usage.ru_maxrss / 1e6, 1),
        "folder_mb": round(sum(path.stat().st_size for path in out.rglob("*")) / 1e6),
    }


def photo_choices(translator: mmnmt_tf.Translator, language: str) -> str:
    """How many meanings of some ambiguous words are written, when a description's own vector stands for the photo."""
    words, vectors = list(ambiguous_words(language).items()), stored_vectors()
    cases = [(word, each) for word, found in words[:: len(words) // 15] for each in found[:2] if each.is_noun]
    features = np.stack([vectors[each.description] for _, each in cases])
    found = translator.translate([f"This is a {word}." for word, _ in cases], features)
    chosen = sum(
        any(form.lower() in line.lower() for form in each.translations)
        for (_, each), line in zip(cases, found, strict=True)
    )
    return f"{chosen} of {len(cases)}"


def measure(run: str | Path, case: Case, language: str) -> dict[str, Any]:
    translator, figures = mmnmt_tf.Translator.load(run), dict[str, Any]()
    sources, targets = zip(*case.rows[:MOST_ROWS_CHECKED], strict=True)
    # French output has no-break spaces where a table has plain ones.
    exact = sum(a.split() == b.split() for a, b in zip(translator.translate(sources), targets, strict=True))
    figures["exact"] = f"{exact} of {len(sources)}"
    used = sum(case.term.lower() in line.lower() for line in translator.translate(case.new_captions))
    figures["term"] = f"{used} of {len(case.new_captions)}"
    if case.validation:
        sources, targets = zip(*case.validation, strict=True)
        found = translator.translate(sources, tokenized=True)
        figures["bleu"] = round(bleu(found, list(map(translator.for_scoring, targets)), language), 2)
    if translator.pipeline.steering:
        figures["photo_choices"] = photo_choices(translator, language)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parent", help="A preset, a run or a stock T5.")
    parser.add_argument("--data", type=Path, default="data", help="Multi30K's folder.")
    parser.add_argument(
        "--tables", nargs="+", default=["shop", "newsroom", "museum"], help="Names, or numbers of rows."
    )
    parser.add_argument("--taught", type=int, default=5, help="Rows of Multi30K that teach the new word.")
    parser.add_argument("--validation", type=int, default=1014, help="BLEU is on so many of the first captions.")
    parser.add_argument("--language", default="de", help="The target of a stock T5.")
    parser.add_argument("--no-before", action="store_true", help="Do not measure the parent.")
    parser.add_argument("--keep", type=Path, help="A folder for the runs, which are otherwise deleted.")
    parser.add_argument("--set", action="append", default=[], help="As for finetune.")
    args = parser.parse_args()
    is_run = RunFolder(args.parent).manifest_file.exists()
    language = RunFolder(args.parent).config().data.target_language if is_run else args.language
    validation = multi30k(args.data, "val", language)[: args.validation]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(exist_ok=True)
        cases = {
            name: multi30k_case(int(name), args.taught, language, args.data, validation)
            if name.isdecimal()
            else written_case(name, language, validation)
            for name in args.tables
        }
        # All training comes first: a new process would count this one's memory as its own.
        costs = {name: finetune(args.parent, cases[name].rows, language, folder / name, args.set) for name in cases}
        start_tensorflow(two_batches=True)
        for name, case in cases.items():
            figures = {"table": name, **costs[name], "after": measure(folder / name, case, language)}
            if is_run and not args.no_before:
                figures["before"] = measure(args.parent, case, language)
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
