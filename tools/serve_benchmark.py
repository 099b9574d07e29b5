"""Measures the server on loopback, with Multi30K's test sentences and photos: one client, then many at once."""

import argparse
import base64
import gzip
import http.client
import json
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

HOST = "127.0.0.1"
SERVER = f"""
import pathlib, sys
from mmnmt_tf.runtime import start_tensorflow
start_tensorflow()
from mmnmt_tf.serving.server import serve
serve(lambda: pathlib.Path(sys.argv[1]), "{HOST}", 0, "mmnmt")
"""


@contextmanager
def running_server(export: Path, cap: int | None = None) -> Iterator[tuple[int, int]]:
    """Yield the port and the process id of a server of our own, which may allocate `cap` bytes."""
    with subprocess.Popen([sys.executable, "-c", SERVER, export], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            if cap:
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
            for line in process.stderr:
                print(line, end="", file=sys.stderr)
                if ready := re.match(r"Serving .*:(\d+)/$", line):
                    # A full pipe would stop the server.
                    threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
                    yield int(ready[1]), process.pid
                    return
            sys.exit("The server did not start.")
        finally:
            process.kill()  # asked to stop, it would first finish its requests


def _linked(export: Path, folder: Path) -> Path:
    """A folder of our own with the export's newest version as version 1, so that a switch leaves the export alone."""
    versions = [path for path in export.glob("*") if path.name.isdecimal()]
    if not versions:
        sys.exit(f"{export} holds no export.")
    (folder / "1").symlink_to(max(versions, key=lambda path: int(path.name)).resolve())
    return folder


def info(port: int) -> dict[str, Any]:
    with closing(http.client.HTTPConnection(HOST, port)) as connection:
        connection.request("GET", "/info")
        return json.load(connection.getresponse())


def read_examples(data: Path) -> list[tuple[str, Path]]:
    task = data / "data" / "task1"
    sentences = gzip.decompress((task / "raw" / "test_2016_flickr.en.gz").read_bytes()).decode().splitlines()
    names = (task / "image_splits" / "test_2016_flickr.txt").read_text().split()
    return [(sentence, data / "images" / name) for sentence, name in zip(sentences, names, strict=True)]


def request_bodies(examples: list[tuple[str, Path]], port: int, text_alone: bool) -> list[bytes]:
    takes_photos = info(port)["image"] != "none" and not text_alone
    instances = [
        {"text": text, "image": {"b64": base64.b64encode(photo.read_bytes()).decode()}}
        if takes_photos
        else {"text": text}
        for text, photo in examples
        if photo.exists() or not takes_photos
    ]
    if not instances:
        sys.exit("None of the test photos is in the data folder's images/.")
    return [json.dumps({"instances": [instance]}).encode() for instance in instances]


def megabytes(pid: int, field: str = "VmRSS") -> int:
    """Resident memory, or with "VmHWM" its peak. A process that has died has neither."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


def measure(port: int, pid: int, bodies: list[bytes], clients: int, requests: int) -> int:
    """Print one load's figures, and return how many requests failed."""
    results: list[tuple[float, str]] = []
    memory = {0: megabytes(pid)}
    numbers = iter(range(requests))

    def client(_: int) -> None:
        with closing(http.client.HTTPConnection(HOST, port, timeout=300)) as connection:
            for number in numbers:
                began = time.perf_counter()
                failure = post(connection, bodies[number % len(bodies)])
                results.append((time.perf_counter() - began, failure))
                if (number + 1) % max(1, requests // 10) == 0:
                    memory[number + 1] = megabytes(pid)

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    seconds = time.perf_counter() - began
    failures = Counter(failure for _, failure in results if failure)
    p50, p90, p99, worst = np.percentile([1000 * latency for latency, _ in results], [50, 90, 99, 100])
    print(f"clients: {clients}, requests: {requests}, failures: {failures.total()}")
    print(f"  throughput  {(requests - failures.total()) / seconds:.2f} requests/s")
    print(f"  latency     p50 {p50:.0f} ms, p90 {p90:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")
    print(f"  memory, MB  {' '.join(str(memory[number]) for number in sorted(memory))}", flush=True)
    for failure, count in failures.most_common():
        print(f"  {count} x {failure}")
    return failures.total()


def post(connection: http.client.HTTPConnection, body: bytes) -> str:
    """What went wrong, or nothing."""
    try:
        connection.request("POST", "/v1/models/mmnmt:predict", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        reply = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        connection.close()
        return repr(error)
    return "" if response.status == 200 else f"{response.status} {reply}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="the folder that mmnmt export wrote")
    parser.add_argument("--data", type=Path, required=True, help="Multi30K, with photos in images/")
    parser.add_argument("--clients", type=int, default=16, help="clients at once (16)")
    parser.add_argument("--requests", type=int, default=1000, help="their requests in total (1000)")
    parser.add_argument("--single-requests", type=int, default=250, help="the lone client's requests (250)")
    parser.add_argument("--text-alone", action="store_true", help="send no photos")
    parser.add_argument("--switch", action="store_true", help="then repeat the load while a copy becomes a new version")
    options = parser.parse_args()
    if min(options.clients, options.requests, options.single_requests) < 1:
        parser.error("each count must be at least 1")
    examples = read_examples(options.data)
    with tempfile.TemporaryDirectory() as folder, running_server(_linked(options.export, Path(folder))) as (port, pid):
        bodies = request_bodies(examples, port, options.text_alone)
        print(f"{len(bodies)} sentences, one a request. Memory is the server's, after each tenth of the requests.")
        failures = measure(port, pid, bodies, 1, options.single_requests)
        failures += measure(port, pid, bodies, options.clients, options.requests)
        if options.switch:
            Path(folder, "2").symlink_to(Path(folder, "1").resolve())
            failures += measure(port, pid, bodies, options.clients, options.requests)
            switched = info(port)["version"] == "2"
            print(f"The server {'switched' if switched else 'did not switch'} during that load.")
            failures += not switched
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
