"""Measures a job's CPU time, and its peak memory as it goes on: for lines, a folder of photos, and a COCO file.

It trains a tiny model, and a photo's mean colours stand in for the image encoder. Run it from the project's folder.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

_TRAIN = """
import pathlib, sys
from tests.corpora import small_features, train, write_corpus
work = pathlib.Path(sys.argv[1])
text = "text.tokenizer=lossless text.lowercase=false text.subwords=bpe text.subword_size=500"
train(write_corpus(work, "attention_sum", maps=small_features), work / "run", f"{text} data.missing_images=mask")
"""
# Linux counts a parent's memory towards the peak that getrusage reports, so the job reads its own.
_TRANSLATE = """
import atexit, pathlib, re, time, types
from mmnmt_tf.runtime import start_tensorflow
start_tensorflow()
import tensorflow as tf
from mmnmt_tf.cli import main
from mmnmt_tf.images import extractor
from mmnmt_tf.translation.jobs.job import Job
from mmnmt_tf.translation.photo_inputs import PhotoInputs

def mean_colours(photos):
    return tf.tile(tf.reduce_mean(photos / 2550, [1, 2], keepdims=True), [1, 2, 3, 14])[..., :40]

def report():
    print(done, time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])

def counting(job, task, rows, translate=Job._translate):
    global done
    found, done = translate(job, task, rows), done + len(rows)
    report()
    return found

encoder = types.SimpleNamespace(spec=types.SimpleNamespace(shape=(2, 3, 40)), batch_size=32, forward=mean_colours)
extractor.load_encoder, PhotoInputs.weights, Job._translate, done = lambda _: encoder, lambda _: "", counting, 0
atexit.register(report)
main()
"""
_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:description="{}"/></rdf:RDF></x:xmpmeta>"""
_PHOTOS, _CAPTIONS = 10_000, 100_000
_WORDS = ["dog", "girls", "man", "woman", "boy", "snow", "hat", "street", "lake", "ball"]


def caption(number: int) -> str:
    """No two are the same, since a repeated caption is translated only once."""
    return f"A {' '.join(_WORDS[int(digit)] for digit in f'{number:05}')} runs."


def write_photos(folder: Path) -> Path:
    folder.mkdir()
    for number in range(_PHOTOS):
        Image.new("RGB", (64, 64), "red").save(folder / f"{number}.jpg", xmp=_XMP.format(caption(number)).encode())
    return folder


def write_coco(path: Path) -> Path:
    """Each photo's captions are scattered, as in COCO's own files."""
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(_PHOTOS)]
    annotations = [{"image_id": n % _PHOTOS, "id": n, "caption": caption(n)} for n in range(_CAPTIONS)]
    path.write_text(json.dumps({"images": images, "annotations": annotations}))
    return path


def measure(work: Path, *flags: str | Path) -> None:
    command = [sys.executable, "-c", _TRANSLATE, "translate", work / "run", "--beam=1", *flags]
    printed = subprocess.run([*map(str, command), f"--out={work}/out.csv"], check=True, capture_output=True).stdout
    steps = [tuple(map(float, line.split())) for line in printed.splitlines()]
    count, seconds, _ = steps[-1]
    peaks = [next(peak for done, _, peak in steps if done >= share * count) for share in (0.1, 0.3, 0.6)]
    megabytes = " | ".join(f"{peak / 1024:.0f}" for peak in [*peaks, steps[-1][2]])
    print(f"| `{flags[0]}` | {count:,.0f} | {seconds:.0f} | {megabytes} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        subprocess.run([sys.executable, "-c", _TRAIN, work], check=True)
        photos = write_photos(work / "library")
        print("| Input | Captions | CPU seconds | Peak MB after 10% | 30% | 60% | All |\n|---|---|---|---|---|---|---|")
        coco = "--coco", write_coco(work / "coco.json"), "--image-dir", photos
        for count, flags in {_PHOTOS: ("--folder", photos), _CAPTIONS: coco}.items():
            measure(work, *map(str, flags))
            (work / "lines.txt").write_text("".join(f"{caption(number)}\n" for number in range(count)))
            measure(work, "--source", work / "lines.txt")


if __name__ == "__main__":
    main()
