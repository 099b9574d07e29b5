"""Makes training pairs of Multi30K's task 2, whose German descriptions have photos but no English source.

It trains a German-to-English model, translates the descriptions with it, and writes a config that adds the new pairs
to transformer.yaml. Repeat the command to resume.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import mmnmt_tf
from mmnmt_tf.data.lines import align_files, read_lines
from mmnmt_tf.storage import write_text

# German capitalises every noun, which the rules for literals would take for a name.
REVERSED = ["data.source_language=de", "data.target_language=en", "text.literals=false", "decode.split_sentences=false"]
DESCRIPTIONS = range(1, 6)  # of each photo


def back_translate(data: Path, out: Path, settings: Sequence[str] = ()) -> Path:
    """Returns the config."""
    photo_list = data / "data/task1/image_splits/train.txt"
    files = {number: data / f"data/task2/raw/train.{number}.de.gz" for number in DESCRIPTIONS}
    german = {number: read_lines(path) for number, path in files.items()}
    photos = read_lines(photo_list)
    for number, path in files.items():
        align_files({str(photo_list): photos, str(path): german[number]})

    mmnmt_tf.train("transformer_text_only.yaml", data=data, out=out / "de-en", overrides=[*REVERSED, *settings])
    translator = mmnmt_tf.Translator.load(out / "de-en")
    parts = ["{weight: 1}"]  # Multi30K's own pairs
    for number, lines in german.items():
        source = out / f"train.{number}.en"
        if not source.exists():
            print(f"Translating {files[number]}.", file=sys.stderr)
            write_text(source, "".join(f"{line}\n" for line in translator.translate(lines, beam=1)))
        write_text(out / f"train.{number}.de", "".join(f"{line}\n" for line in lines))
        parts.append(f"{{source: train.{number}.en, target: train.{number}.de, images: photos.txt, weight: 0.4}}")
    write_text(out / "photos.txt", "".join(f"{name}\n" for name in photos))

    config = out / "task2.yaml"
    if not config.exists():  # it may have been edited
        header = "extends: transformer.yaml\ndata:\n  extra_data: task 2\n  train:\n"
        write_text(config, header + "".join(f"    - {part}\n" for part in parts))
    return config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMNMT_DATA", "data"), help="Multi30K's folder")
    parser.add_argument("--out", type=Path, default="runs/back_translation")
    parser.add_argument("--set", action="append", default=[], help="changes the German-to-English run")
    args = parser.parse_args()
    try:
        config = back_translate(args.data, args.out, args.set)
    except (mmnmt_tf.InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Now run: mmnmt train --config {config} --data {args.data}")


if __name__ == "__main__":
    main()
