"""Measures mmnmt and its peers one after another on Multi30K, and prints the ratios. Linux only.

Run it on an idle machine: python tools/benchmark --data DIR. It takes about half an hour on two cores, and keeps the
peers' environments and a 12 GB feature store in the cache folder.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from peers import PEERS, ensure_installed
from workload import write_store, write_texts

from mmnmt_tf.storage import cache_dir

Result = dict[str, float]
Runners = dict[str, tuple[Path, Path]]  # a toolkit's title -> its Python and its script
HERE = Path(__file__).parent
OURS = Path(sys.executable), HERE / "mmnmt_runner.py"
PARTS = ["training", "translating", "extraction"]
# Multiply-adds for a target token, with as many source tokens: both encoder directions, keys, W_in, the decoder's
# cell, W2, the projection and the output layer. Training takes three products of two operations for each.
TRAINING_FLOP = 6 * 512 * (2 * 2 * 2048 + 1024 + 1536 + 2 * 2048 + 512 + 1536 + 18724)


def measure(title: str, *command: object, **environment: str) -> Result:
    print(f"{title}: ", end="", file=sys.stderr, flush=True)
    # Each toolkit makes its own choice of oneDNN, unless the row is about that.
    inherited = {name: value for name, value in os.environ.items() if name != "TF_ENABLE_ONEDNN_OPTS"}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=inherited | environment)
    if done.returncode:
        sys.exit(f"failed\n{done.stderr[-3000:]}")
    print(line := done.stdout.splitlines()[-1], file=sys.stderr)
    return json.loads(line)


def table(title: str, rate: str, results: dict[str, Result], base: float, extra: dict[str, str]) -> None:
    print(f"\n| {title} | {rate.replace('_', ' ').capitalize()} | Ratio | {' | '.join(extra.values())} |")
    print("|---" * (3 + len(extra)) + "|")
    for name, result in results.items():
        cells = " | ".join(f"{result[key]:,.1f}".removesuffix(".0") if key in result else "" for key in extra)
        print(f"| {name} | {result[rate]:,.1f} | {result[rate] / base:.2f} | {cells} |", flush=True)


def time_training(peers: Runners, work: Path, full_steps: int, gflops: float) -> None:
    results: dict[str, Result] = {}

    def train(title: str, runner: tuple[Path, Path], *flags: str, share: float = 1, **environment: str) -> None:
        steps = max(2, round(full_steps * share))
        result = measure(title, *runner, "train", "--work", work, f"--steps={steps}", *flags, **environment)
        results[title] = result | {"steps": steps}

    for title, runner in peers.items():
        train(title, runner)
    train("mmnmt, text only", OURS)
    train("mmnmt, MCB-4096 pre-attention", OURS, "--config=pre_attention.yaml")
    train("OpenNMT-tf without oneDNN", peers["OpenNMT-tf"], share=0.2, TF_ENABLE_ONEDNN_OPTS="0")
    tenfold = (f"--set=data.train.{key}={work}/tenfold.raw.{end}" for key, end in (("source", "en"), ("target", "de")))
    train("mmnmt, text only, ten times the corpus", OURS, *tenfold, share=1 / 3)
    train("mmnmt, text only, bfloat16", OURS, "--set=train.precision=bfloat16", share=0.05)
    train("mmnmt, MCB-16000", OURS, "--config=pre_attention.yaml", "--set=model.pre_attention_size=16000", share=0.03)
    results["Limit for text only"] = {"tokens_per_second": gflops * 1e9 / TRAINING_FLOP}
    columns = {"steps": "Steps", "startup_seconds": "Start-up, s", "preparation_seconds": "Of it preparing"}
    columns |= {"compile_seconds": "Of it compiling", "private_gb": "Private GB"}
    table("Training", "tokens_per_second", results, max(results[p]["tokens_per_second"] for p in peers), columns)


def time_translating(peers: Runners, work: Path) -> None:
    runners = peers | {"mmnmt": OURS}
    results = {title: measure(title, *runner, "translate", "--work", work) for title, runner in runners.items()}
    base = max(results[peer]["sentences_per_second"] for peer in peers)
    columns = {"output_tokens": "Tokens written", "startup_seconds": "Start-up, s"}
    table("Translating", "sentences_per_second", results, base, columns)


def time_extraction(data: Path, gflops: float) -> None:
    script = sys.executable, HERE / "extraction.py", "--data", data
    results = {
        "Keras `predict`": measure("predict", *script, "--mode=plain"),
        "Keras `predict` without oneDNN": measure("No oneDNN", *script, "--mode=plain", TF_ENABLE_ONEDNN_OPTS="0"),
        "mmnmt": measure("mmnmt", *script),
    }
    results["Limit"] = {"photos_per_second": gflops / results["mmnmt"]["gflop_per_photo"]}
    base = results["Keras `predict`"]["photos_per_second"]
    table("Extraction", "photos_per_second", results, base, {"startup_seconds": "Start-up, s"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMNMT_DATA", "data"), help="Multi30K's folder")
    parser.add_argument("--steps", type=int, default=300, help="timed training steps; the side rows take fewer")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    root = cache_dir("benchmark")
    work = root / "work"
    write_texts(args.data, work)
    if "training" in args.only:
        write_store(args.data, work)
    peers = {peer.title: (ensure_installed(name, root), peer.runner) for name, peer in PEERS.items()}

    gflops = measure("Matrix product", *OURS, "limit")["gflops"]
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{len(os.sched_getaffinity(0))} cores of {processor and processor[1]}; a large product: {gflops:.0f} GFLOP/s"
    )
    if "training" in args.only:
        time_training(peers, work, args.steps, gflops)
    if "translating" in args.only:
        time_translating(peers, work)
    if "extraction" in args.only:
        time_extraction(args.data, gflops)


main()
