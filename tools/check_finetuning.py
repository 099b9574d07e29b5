"""Fine-tunes a run on 300 Multi30K pairs in which a noun has a new translation, and prints what that did, as JSON."""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import sacrebleu

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.text.lines import read_lines

ROWS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--data", type=Path, default="data", help="Multi30K's folder")
    parser.add_argument("--words", nargs=3, default=["dog", "Hund", "Köter"], metavar=("ENGLISH", "OLD", "NEW"))
    parser.add_argument("--set", action="append", default=[], help="as for finetune")
    args = parser.parse_args()
    english, old, new = args.words

    def pairs(split: str) -> list[tuple[str, str]]:
        sources, targets = (read_lines(Multi30K(args.data).text(split, side)) for side in ("en", "de"))
        return list(zip(sources, targets, strict=True))

    def has_the_noun(pair: tuple[str, str]) -> bool:
        return bool(re.search(rf"\b{english}\b", pair[0]) and re.search(rf"\b{old}\b", pair[1]))

    rows = [(source, re.sub(rf"\b{old}\b", new, target)) for source, target in filter(has_the_noun, pairs("train"))]
    unseen = [source for source, _ in filter(has_the_noun, pairs("val"))]
    others, references = zip(*(pair for pair in pairs("val") if english not in pair[0].lower()), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "rows.csv"), Path(folder, "run")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("en", "de"), *rows[:ROWS]])
        started = time.perf_counter()
        command = [sys.executable, "-m", "mmnmt_tf", "finetune", args.run, str(table), f"--out={out}"]
        subprocess.run([*command, *(f"--set={each}" for each in args.set)], check=True, stdout=sys.stderr)
        figures = {"seconds": time.perf_counter() - started, "unseen": len(unseen), "others": len(others)}
        start_tensorflow()
        from mmnmt_tf import Translator

        for name, translator in (("before", Translator.load(args.run)), ("after", Translator.load(out))):
            figures[f"new_word_{name}"] = fmean(new in line for line in translator.translate(unseen))
            found = translator.translate(others)
            figures[f"bleu_{name}"] = sacrebleu.BLEU(lowercase=True).corpus_score(found, [references]).score
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
