"""Starts a server on loopback under a memory cap, and has 8 clients at once send the worst requests within its limits.

It prints each status and the peak memory, and fails on any reply that is neither a translation nor a refusal.
Linux only.
"""

import argparse
import base64
import http.client
import io
import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image
from serve_benchmark import HOST, info, megabytes, post, running_server

CLIENTS = 8
_PLAIN = "a man and a dog walk past a red car"
_RARE = "skateboarders, snowboarders, firefighters, cheerleaders,"  # many pieces, and yet no words that are only copied


def words(text: str, count: int) -> str:
    return " ".join((text.split() * count)[:count])


def photo(pixels: int) -> dict[str, str]:
    """Transparent, since blending it onto white needs the most memory."""
    side = int(pixels**0.5)
    Image.new("RGBA", (side, side), (200, 0, 0, 128)).save(file := io.BytesIO(), "PNG", compress_level=1)
    return {"b64": base64.b64encode(file.getvalue()).decode()}


def worst_bodies(model: dict[str, Any]) -> dict[str, bytes]:
    limits = model["limits"]
    rows, tokens = limits["batch"], limits["tokens"]
    long, many = words(_PLAIN, tokens), words("Dogs.", tokens // 2)
    mixed = f"{words('Dogs.', tokens // 4)} {words(_RARE, tokens // 4)}"
    usual_photo = {"image": photo(100)} if model["image"] == "required" else {}

    def body(texts: list[str], signature: str = "serving_default", **more: object) -> bytes:
        instances = [{"text": text, **usual_photo, **more} for text in texts]
        return json.dumps({"signature_name": signature, "instances": instances}).encode()

    bodies = {
        "one long line among lines of many sentences": body([long, *[many] * (rows - 1)]),
        "the same with attention": body([long, *[many] * (rows - 1)], "with_attention"),
        "long lines": body([long, words(_RARE, tokens // 2)] * (rows // 2)),
        "lines of many short sentences and a long one": body([mixed] * 2),
        "those with attention": body([mixed] * 2, "with_attention"),
        "a long line, to be merged with others": body([long]),
        "many sentences, to be merged with others": body([many] * (rows // 4)),
        "the largest JSON": b'{"instances": [' + b"[]," * ((limits["body_bytes"] - 20) // 3) + b"[]]}",
    }
    if model["reads_photos"]:
        bodies["the largest photo"] = body([long], image=photo(limits["pixels"]))
    return bodies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="the folder that mmnmt export wrote")
    parser.add_argument("--gigabytes", type=float, default=6, help="the cap on all that the server allocates (6)")
    parser.add_argument("--copies", type=int, default=2, help="how many of each kind are sent, one after the other (2)")
    parser.add_argument("--seconds", type=float, default=900, help="when to stop waiting for replies (900)")
    parser.add_argument("--body", type=Path, action="append", default=[], help="a file with one more request to send")
    options = parser.parse_args()
    with running_server(options.export, cap=int(options.gigabytes * 1e9)) as (port, pid):
        bodies = {path.name: path.read_bytes() for path in options.body} | worst_bodies(info(port))
        print(f"Memory at the start: {megabytes(pid)} MB", flush=True)
        began = time.monotonic()

        def send(kind: str) -> str:
            left = max(0.01, began + options.seconds - time.monotonic())
            with closing(http.client.HTTPConnection(HOST, port, timeout=left)) as connection:
                status = (post(connection, bodies[kind]) or "200")[:100]
            print(f"{kind}: {status}", flush=True)
            return status[:3]

        with ThreadPoolExecutor(CLIENTS) as pool:
            counts = Counter(pool.map(send, [kind for kind in bodies for _ in range(options.copies)]))
        print(f"Statuses: {dict(counts)}")
        print(f"Peak memory: {megabytes(pid, 'VmHWM')} MB, in {time.monotonic() - began:.0f} s")
    sys.exit(0 if set(counts) <= {"200", "400", "413"} else 1)


if __name__ == "__main__":
    main()
