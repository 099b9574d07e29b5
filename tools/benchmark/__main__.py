"""Times mmnmt and its peers in turns on Multi30K, and prints the ratios. It needs an idle Linux machine.

python tools/benchmark --data DIR --paper-run RUN --small-run RUN. The peers' environments stay in the cache folder.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from job import GOAL_BLEU, Result
from peers import PEERS, ensure_installed

from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.storage import cache_dir

HERE, OURS = Path(__file__).parent, "mmnmt"
RECIPE = "transformer_quick.yaml"
TRAINERS = ("opennmt", "joeynmt")
T5_PEERS = ("ctranslate2", "transformers")
RACE_LIMIT = 5  # a peer is stopped at this many times our time
USERS_ENVIRONMENT = dict(os.environ)  # before this process sets anything for its own TensorFlow


def output_of(*command: object, **variables: str) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=USERS_ENVIRONMENT | variables)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def result_of(*command: object, **variables: str) -> Result:
    return json.loads(output_of(*command, **variables).splitlines()[-1])


def seconds_of(*command: object) -> Result:
    start = time.perf_counter()
    output_of(*command)
    return {"rate": time.perf_counter() - start}


def do(toolkit: str, task: str, folder: Path, **more: float | str) -> Result:
    python, runner = Path(sys.executable), HERE / f"{toolkit}_runner.py"
    if toolkit != OURS:
        python = ensure_installed(toolkit, cache_dir("benchmark"))
    return result_of(python, runner, json.dumps({"task": task, "folder": str(folder), **more}))


def measured(work: str, contestants: Mapping[str, Callable[[], Result]], turns: int) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {name: [] for name in contestants}
    for _ in range(turns):
        for name, measure in contestants.items():
            results[name].append(measure())
            print(f"{work}, {name}: {results[name][-1]}", file=sys.stderr)
    return results


def row(work: str, ours: list[Result], others: Mapping[str, list[Result]]) -> str:
    """Each turn's ratio is to the highest of the others."""

    def figures(results: list[Result]) -> str:
        rate, last = f"{median(each['rate'] for each in results):,.1f}", results[-1]
        return f"{rate} (BLEU {last['cased_bleu']:.2f}, {last['peak_gb']:.2f} GB)" if "cased_bleu" in last else rate

    turns = zip(ours, *others.values(), strict=True)
    ratios = [own["rate"] / max(each["rate"] for each in theirs) for own, *theirs in turns]
    peers = ", ".join(f"{name} {figures(results)}" for name, results in others.items())
    return f"| {work} | {figures(ours)} | {peers} | {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) |"


def in_turns(work: str, contestants: Mapping[str, Callable[[], Result]], turns: int) -> str:
    results = measured(work, contestants, turns)
    return row(work, results.pop(OURS), results)


def toolkits(task: str, folder: Path, *peers: str, **more: float | str) -> dict[str, Callable[[], Result]]:
    return {
        PEERS[name].title if name in PEERS else name: partial(do, name, task, folder, **more) for name in (OURS, *peers)
    }


class Benchmark:
    """Each public method gives one row."""

    def __init__(self, args: argparse.Namespace) -> None:
        start_tensorflow()
        import workload

        from mmnmt_tf.training.precision import choose_precision

        self.args, work = args, cache_dir("benchmark") / "work"
        self._for_training = lambda name, *config: workload.for_training(work / name, args.data, *config)
        self._for_translating = lambda name, run: workload.for_translating(work / name, args.data, run)
        self._for_preset = partial(workload.for_preset, work / "preset", args.data, args.preset)
        self._for_adapting = partial(workload.for_adapting, work / "adapting", args.data, args.preset)
        self._with_blank_photos = partial(workload.with_blank_photos, work / "pre_attention", args.data)
        self._floats = "bfloat16" if choose_precision("auto") == "bfloat16" else "float32"
        self._published = workload.PUBLISHED_RECIPE.split()

    def race(self) -> str:
        """Both peers would follow one recipe, so only the one that is faster at it takes the long run."""
        folder = self._for_training("published", "text_only.yaml", self._published)
        rates = {name: do(name, "train", folder, steps=10)["rate"] for name in TRAINERS}
        ours = do(OURS, "race", self._for_training("race", RECIPE, self.args.set))
        print(f"The race: tokens/s of the peers {rates}, {OURS} {ours}", file=sys.stderr)
        name = max(rates, key=rates.__getitem__)
        peer = do(name, "race", folder, limit=RACE_LIMIT * ours["seconds"])
        against = f"{PEERS[name].title} {peer['seconds'] / 60:.1f} (BLEU {peer['bleu']:.1f})"
        ratio = f"{peer['seconds'] / ours['seconds']:.2f}" if peer["bleu"] >= GOAL_BLEU else f"over {RACE_LIMIT}"
        return f"| Minutes to {GOAL_BLEU} validation BLEU | {ours['seconds'] / 60:.1f} | {against} | {ratio} |"

    def train(self) -> str:
        contestants = toolkits("train", self._for_training("train", "transformer_small.yaml"), *TRAINERS, steps=30)
        return in_turns("Training the small Transformer, tokens/s", contestants, self.args.turns)

    def train_paper(self) -> str:
        folder = self._for_training("train_paper", "text_only.yaml")
        contestants = toolkits("train", folder, *TRAINERS, steps=100)
        return in_turns("Training the paper's text-only model, tokens/s", contestants, self.args.turns)

    def train_pre_attention(self) -> str:
        folder, earlier = self._with_blank_photos(), self.args.earlier.resolve()
        job = json.dumps({"task": "train", "folder": str(folder), "steps": 20})
        runner = earlier / "tools" / "benchmark" / "mmnmt_runner.py"
        contestants = toolkits("train", folder, steps=20)
        contestants["the earlier release"] = partial(result_of, sys.executable, runner, job, PYTHONPATH=str(earlier))
        return in_turns("Training `pre_attention.yaml`, tokens/s", contestants, self.args.turns)

    def beams(self) -> str:
        """For choosing --beam and --peer-beam: the narrowest within 0.3 of that toolkit's best."""
        folder = self._for_preset(split="val")

        def scores(toolkit: str) -> str:
            found = {beam: do(toolkit, "preset", folder, precision="int8", beam=beam) for beam in (1, 2, 4)}
            return ", ".join(f"beam {beam}: {each['cased_bleu']:.2f}" for beam, each in found.items())

        ours, theirs = scores(OURS), scores("ctranslate2")
        return f"| Cased validation BLEU of `{self.args.preset}` | {ours} | CTranslate2, {theirs} | |"

    def translate(self) -> str:
        """A row for each of our beams and each peer."""
        args, folder = self.args, self._for_preset(self.args.text)
        quickest = {"ctranslate2": "int8", "transformers": self._floats}
        ours = {f"a beam of {beam}": partial(do, OURS, "preset", folder, beam=beam) for beam in args.beam}
        peers = {
            f"{PEERS[peer].title} in {precision}": partial(
                do, peer, "preset", folder, precision=precision, beam=args.peer_beam
            )
            for peer in args.peer
            for precision in [args.precision or quickest[peer]]
        }
        work = f"Translating with `{args.preset}`, sentences/s"
        results = measured(work, ours | peers, args.turns)
        return "\n".join(row(f"{work}, {own}", results[own], {peer: results[peer]}) for own in ours for peer in peers)

    def adapt(self) -> str:
        precision = self.args.precision or self._floats
        contestants = toolkits("train", self._for_adapting(precision), "transformers", steps=20, precision=precision)
        return in_turns(f"Training `{self.args.preset}` in {precision}, tokens/s", contestants, self.args.turns)

    def siglip(self) -> str:
        return in_turns("SigLIP, photos/s", toolkits("siglip", self._for_preset(), "transformers"), self.args.turns)

    def photos(self) -> str:
        found = do(OURS, "photos", self._for_preset())
        print(f"Photos: {found}", file=sys.stderr)
        figures = (
            f"{found['rate']:.2f} | SigLIP's vision tower {found['tower']:.2f} | {found['rate'] / found['tower']:.2f}"
        )
        return f"| Seconds that a photo adds to a caption of `{self.args.preset}` | {figures} |"

    def translate_small(self) -> str:
        folder = self._for_translating("translate_small", self.args.small_run)
        contestants = toolkits("translate", folder, "ctranslate2")
        return in_turns("Translating with the small Transformer, sentences/s", contestants, self.args.turns)

    def translate_paper(self) -> str:
        contestants = toolkits("translate", self._for_translating("translate_paper", self.args.paper_run), "opennmt")
        return in_turns("Translating with the paper's text-only model, sentences/s", contestants, self.args.turns)

    def start(self) -> str:
        command = sys.executable, "-m", "mmnmt_tf", "translate", self.args.preset
        ours = partial(seconds_of, *command, "--text", "A man in a blue shirt is standing outside.")
        ours()  # warms the caches
        importing = partial(seconds_of, sys.executable, "-c", "import tensorflow, tensorflow_text")
        contestants = {OURS: ours, "importing TensorFlow": importing}
        return in_turns(f"One caption with `{self.args.preset}`, seconds for the process", contestants, self.args.turns)

    def extract(self) -> str:
        script = partial(result_of, sys.executable, HERE / "extraction.py", "--data", self.args.data)
        contestants = {OURS: script, "Keras `predict`": partial(script, "--mode=plain")}
        return in_turns("Extracting ResNet features, photos/s", contestants, self.args.turns)


def main() -> None:
    rows = [name for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MMNMT_DATA", "data"), help="Multi30K's folder")
    parser.add_argument("--only", nargs="+", choices=rows, default=rows)
    parser.add_argument("--paper-run", type=Path, help="a trained run of text_only.yaml, for translate_paper")
    parser.add_argument("--small-run", type=Path, help="a trained run of transformer_small.yaml, for translate_small")
    parser.add_argument("--preset", default="en-de", help="for the rows of a pretrained model")
    parser.add_argument("--earlier", type=Path, help="a checkout of an earlier release, for train_pre_attention")
    parser.add_argument("--peer", nargs="+", choices=T5_PEERS, default=T5_PEERS, help="for translate")
    parser.add_argument("--beam", nargs="+", type=int, default=[2, 4], help="ours, for translate")
    parser.add_argument("--precision", choices=["float32", "bfloat16", "int8"], help="the peer's, if not its quickest")
    parser.add_argument("--peer-beam", type=int, default=2, help="for translate; the row beams says which is fair")
    parser.add_argument("--text", type=Path, help="for translate: TEXT.en and TEXT.de, in place of test 2016")
    parser.add_argument("--set", action="append", default=[], help=f"changes {RECIPE} for the race")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    needs = {"translate_paper": "paper_run", "translate_small": "small_run", "train_pre_attention": "earlier"}
    for name, flag in needs.items():
        if name in args.only and not getattr(args, flag):
            parser.error(f"{name} needs --{flag.replace('_', '-')}. Give it, or choose other rows with --only.")
    args.data = args.data.resolve()
    benchmark = Benchmark(args)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {processor and processor[1]}\n")
    print("| Work | mmnmt | Against | Ratio: median (range) |\n|---|---|---|---|")
    for name in args.only:
        print(getattr(benchmark, name)(), flush=True)


main()
