"""Makes training pairs of Multi30K's task 2, whose English and German descriptions are no translations of each other.

A run, or an ensemble, translates the descriptions in its source language: German ones for back-translation, English
ones for self-training. The tool then writes a config that trains on all the pairs that its folder holds.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

import mmnmt_tf
from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.storage import write_text
from mmnmt_tf.text.lines import align_files, read_lines


def back_translate(runs: Sequence[Path], data: Path, out: Path, beam: int | None = None) -> Path:
    """Returns the config."""
    translator = mmnmt_tf.Translator.load(*runs)
    languages = translator.pipeline.config.data
    lines, photos = descriptions(data, languages.source_language)
    kept = without_literals(lines, translator.pipeline.vocabularies.known_words)
    print(f"Translating {len(kept):,} of {len(lines):,} descriptions.", file=sys.stderr)
    lines, photos = [lines[place] for place in kept], [photos[place] for place in kept]
    translations = translator.translate(lines, beam=beam)

    out.mkdir(parents=True, exist_ok=True)
    columns = {"txt": photos, languages.source_language: lines, languages.target_language: translations}
    for suffix, column in columns.items():
        write_text(out / f"from_{languages.source_language}.{suffix}", "".join(f"{line}\n" for line in column))
    notice = "# The tool rewrites this file. Put your own settings in a config that extends it.\n"
    write_text(out / "task2.yaml", notice + yaml.safe_dump(config_for(data, out), sort_keys=False))
    return out / "task2.yaml"


def descriptions(data: Path, language: str) -> tuple[list[str], list[str]]:
    """The five of each training photo, and the photo of each."""
    photo_list = Multi30K(data).photo_list("train")
    photos, lines = read_lines(photo_list), []
    for number in range(1, 6):
        path = Multi30K(data).descriptions(number, language)
        lines += (found := read_lines(path))
        align_files({str(photo_list): photos, str(path): found})
    return lines, photos * 5


def without_literals(lines: Sequence[str], known_words: dict[str, int]) -> list[int]:
    """The places of the lines that have none. A copied word would teach the next model to write the wrong language."""
    # Only now, since loading the run has set TensorFlow up.
    import tensorflow as tf

    from mmnmt_tf.text.literals import Literals

    if not known_words:
        return list(range(len(lines)))
    first_literals = Literals(known_words).mask(tf.constant(lines)).originals[:, 0].numpy()
    return [place for place, literal in enumerate(first_literals) if not literal]


def config_for(data: Path, out: Path) -> dict[str, Any]:
    # Multi30K's own pairs come three times an epoch, but only once with their photo. A model that sees the two together
    # too often learns to recall the reference from the photo.
    source, target = (str(Multi30K(data.absolute()).text("train", language)) for language in ("en", "de"))
    own = [{"weight": 1}, {"source": source, "target": target, "weight": 2}]
    stems = sorted(path.stem for path in out.glob("from_*.txt"))
    new = [{"source": f"{stem}.en", "target": f"{stem}.de", "images": f"{stem}.txt"} for stem in stems]
    return {"extends": "transformer_gaps.yaml", "data": {"extra_data": "task 2", "train": own + new}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument("--data", type=Path, default=os.environ.get("MMNMT_DATA", "data"), help="Multi30K's folder")
    parser.add_argument("--out", type=Path, default="runs/task2_pairs")
    parser.add_argument("--beam", type=int, help="default: the first run's")
    args = parser.parse_args()
    try:
        config = back_translate(args.runs, args.data, args.out, args.beam)
    except mmnmt_tf.InputError as error:
        sys.exit(str(error))
    print(f"Now run: mmnmt train --config {config} --data {args.data} --set train.init_from=ENGLISH_TO_GERMAN_RUN")


if __name__ == "__main__":
    main()
