"""Measures a job's own CPU time and peak memory as its input grows: lines, a folder of photos, and a COCO file.

The tests' stand-in takes the model's place, so the figures hold no translating. Run it from the project's folder.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

_WRITE_RUN = "import sys, pathlib, tests.translation.stand_in as s; s.write_run(pathlib.Path(sys.argv[1]))"
# Linux counts a parent's memory towards the peak that getrusage reports, so the job reads its own.
_TRANSLATE = """
import atexit, pathlib, re
from tests.translation.stand_in import StandIn, job, main
StandIn.n_best = lambda self, sentences, images, n, **search: [[(each[::-1], -0.5)] for each in sentences]
job.translator_with_terms = StandIn().load
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
main()
"""
_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:description="{}"/></rdf:RDF></x:xmpmeta>"""


def caption(number: int) -> str:
    return f"A brown dog with the number {number} runs across a field of tall grass."


def write_photos(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        Image.new("RGB", (64, 64), "red").save(folder / f"{number}.jpg", xmp=_XMP.format(caption(number)).encode())
    return folder


def write_coco(path: Path, count: int, photos: int) -> Path:
    """Five captions for each image, scattered as in COCO's own files. The images share the `photos`."""
    images = [{"id": number, "file_name": f"{number % photos}.jpg"} for number in range(count // 5)]
    annotations = [{"image_id": n % len(images), "id": n, "caption": caption(n)} for n in range(count)]
    path.write_text(json.dumps({"images": images, "annotations": annotations}))
    return path


def measure(work: Path, count: int, *flags: str | Path) -> None:
    before = os.times()
    command = [sys.executable, "-c", _TRANSLATE, "translate", work / "run", *flags, "--out", work / "out.csv"]
    peak = int(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"| `{flags[0]}` | {count:,} | {seconds:.1f} | {peak / 1024:.0f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        subprocess.run([sys.executable, "-c", _WRITE_RUN, work / "run"], check=True)
        print("| Input | Captions | CPU seconds | Peak MB |\n|---|---|---|---|")
        for count in (10_000, 100_000):
            (work / "lines.txt").write_text("".join(f"{caption(number)}\n" for number in range(count)))
            measure(work, count, "--source", work / "lines.txt")
        for count in (1_000, 10_000):
            photos = write_photos(work / f"photos-{count}", count)
            measure(work, count, "--folder", photos)
        for count in (10_000, 30_000, 100_000):
            measure(work, count, "--coco", write_coco(work / "coco.json", count, 10_000), "--image-dir", photos)


if __name__ == "__main__":
    main()
