"""The files that every toolkit is timed on."""

from collections import Counter
from pathlib import Path

import numpy as np

from mmnmt_tf.data.lines import read_lines
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.storage import write_text, written_aside

_DISTINCT_PHOTOS = 200


def write_texts(data: Path, work: Path) -> None:
    """Multi30K's text, raw and tokenised, and the same ten times over."""
    work.mkdir(parents=True, exist_ok=True)
    task = data / "data" / "task1"

    def write(name: str, lines: list[str]) -> None:
        write_text(work / name, "".join(f"{line}\n" for line in lines))

    for language in ("en", "de"):
        tokenized = read_lines(task / "tok" / f"train.lc.norm.tok.{language}")
        write(f"train.{language}", tokenized)
        write(f"vocab.{language}", [word for word, _ in Counter(" ".join(tokenized).split()).most_common()])
        raw = read_lines(task / "raw" / f"train.{language}.gz")
        write(f"train.raw.{language}", raw)
        write(f"tenfold.raw.{language}", raw * 10)
        write(f"val.raw.{language}", raw[:_DISTINCT_PHOTOS])
    write("test.en", read_lines(task / "tok" / "test_2016_flickr.lc.norm.tok.en"))


def write_store(data: Path, work: Path) -> None:
    """A map for each training pair, from a few photos repeated."""
    if (work / "train.npy").exists():
        return
    start_tensorflow()
    from mmnmt_tf.images.extractor import extract_to_file

    photos = sorted((data / "images").glob("*.jpg"))[:_DISTINCT_PHOTOS]
    extract_to_file(photos, work / "val.npy", "timm/resnet50.a1_in1k")
    maps, pairs = np.load(work / "val.npy"), len(read_lines(work / "train.en"))
    with written_aside(work / "train.npy") as path:
        store = np.lib.format.open_memmap(path, "w+", maps.dtype, (pairs, *maps.shape[1:]))
        for row in range(pairs):
            store[row] = maps[row % len(maps)]
        store.flush()
