"""Times a run through the command line, Python, its SavedModel and REST, and checks that all four agree. Linux only.

python tools/time_interfaces.py en-de-small export --data data --long news.en
"""

import argparse
import base64
import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from serve_benchmark import HOST, read_examples, running_server

from mmnmt_tf.runtime import two_at_a_time
from mmnmt_tf.serving.protocol import MAX_BATCH
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.translation.jobs.sources import load_translator

CLIENTS = 8


class Work(NamedTuple):
    lines: list[str]
    photos: list[Path] | None

    def repeated_to(self, count: int) -> Work:
        return Work(list(islice(cycle(self.lines), count)), self.photos and list(islice(cycle(self.photos), count)))

    def encoded_photos(self) -> list[bytes]:
        return [path.read_bytes() for path in self.photos] if self.photos else [b""] * len(self.lines)


def by_command_line(arguments: list[str], work: Work) -> list[str]:
    command = [sys.executable, "-m", "mmnmt_tf", "translate", *arguments]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as names:
        if work.photos:
            print(*work.photos, sep="\n", file=names, flush=True)
            command += ["--images", names.name]
        done = subprocess.run(command, input="\n".join(work.lines), capture_output=True, encoding="utf-8", check=True)
    return done.stdout.splitlines()


def by_saved_model(signature: Callable[..., Any], work: Work) -> list[str]:
    """Two calls at a time, since this process gives each op one thread."""
    photos, size = work.encoded_photos(), -(-len(work.lines) // 2)
    halves = [slice(start, start + size) for start in range(0, len(work.lines), size)]
    results = two_at_a_time(lambda half: signature(text=work.lines[half], image=photos[half]), halves)
    return [each.decode() for result in results for each in result["translation"].numpy()]


def by_rest(port: int, most: int, work: Work) -> list[str]:
    """Each request has up to `most` captions."""

    def ask(instances: list[dict[str, Any]]) -> list[str]:
        with closing(http.client.HTTPConnection(HOST, port, timeout=600)) as connection:
            connection.request("POST", "/v1/models/mmnmt:predict", json.dumps({"instances": instances}))
            return [each["translation"] for each in json.load(connection.getresponse())["predictions"]]

    pairs = zip(work.lines, work.encoded_photos(), strict=True)
    instances = [{"text": line, "image": {"b64": base64.b64encode(photo).decode()}} for line, photo in pairs]
    size = min(most, -(-len(instances) // CLIENTS))
    with ThreadPoolExecutor(CLIENTS) as clients:
        replies = clients.map(ask, (instances[start : start + size] for start in range(0, len(instances), size)))
        return [line for reply in replies for line in reply]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", help="A preset, or a run made from one.")
    parser.add_argument("export", type=Path, help="Its export, made with the same glossary.")
    parser.add_argument("--data", type=Path, required=True, help="Multi30K, with photos in images/.")
    parser.add_argument("--long", type=Path, help="A file of long sentences.")
    parser.add_argument("--glossary", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 100], help="Of captions.")
    parser.add_argument("--kinds", nargs="+", choices=["short", "photos"], default=["short", "photos"])
    args = parser.parse_args()
    lines, photos = map(list, zip(*read_examples(args.data.resolve()), strict=True))
    kinds = {name: Work(lines, photos if name == "photos" else None) for name in args.kinds}
    kinds |= {"long": Work(read_lines(args.long), None)} if args.long else {}

    with running_server(args.export) as (port, _):
        translator = load_translator([Path(args.run)], args.glossary)
        import tensorflow as tf

        version = max(args.export.glob("[0-9]*"), key=lambda path: int(path.name))
        saved_model = tf.saved_model.load(str(version))
        interfaces: dict[str, Callable[[Work], list[str]]] = {
            "Command line": partial(
                by_command_line, [args.run, *([f"--glossary={args.glossary}"] * bool(args.glossary))]
            ),
            "Python": lambda work: translator.translate(*work),
            "SavedModel": partial(by_saved_model, saved_model.signatures["serving_default"]),
            "REST": partial(by_rest, port, MAX_BATCH),
            "REST, one caption a request": partial(by_rest, port, 1),
        }
        for name in "Python", "SavedModel":
            interfaces[name](Work(lines[-40:], photos[-40:] if "photos" in kinds else None))  # warms it up
        print(f"| Seconds | {' | '.join(interfaces)} |\n|---|{'---|' * len(interfaces)}")
        for kind, whole in kinds.items():
            for count in args.counts:
                work, cells, results = whole.repeated_to(count), [], []
                for translate in interfaces.values():
                    start = time.perf_counter()
                    results.append(translate(work))
                    cells.append(f"{time.perf_counter() - start:.1f}")
                    if results[-1] != results[0]:
                        cells[-1] += f" ({sum(a != b for a, b in zip(results[0], results[-1], strict=True))} differ)"
                print(f"| {count:,}, {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
