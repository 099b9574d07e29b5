"""What one toolkit is asked to do, and how that is timed. Every toolkit's Python imports this.

The peers read words as decimal ids, which `workload.py` writes, so that all toolkits work on the same tokens.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

STARTED = time.perf_counter()  # before a runner imports its toolkit
BEAM, BATCH_SIZE = 5, 64  # for translating and validating; mmnmt keeps its own default batch
GOAL_BLEU = 36
PHOTOS = 100
WARM_UP_STEPS = 10
_VALIDATE_EVERY = 250

Result = dict[str, float]


class Job(NamedTuple):
    task: str  # "race", "train", "translate", "preset", "photos" or "siglip"
    folder: Path  # of the workload
    steps: int = 0  # to time, in "train"
    limit: float = 0  # seconds, in "race"
    precision: str = "float32"  # of a peer that runs or adapts T5
    beam: int = 0  # in "preset". For mmnmt, 0 is the preset's own.

    def lines(self, name: str) -> list[str]:
        return (self.folder / name).read_text(encoding="utf-8").splitlines()

    def read(self, name: str) -> Any:
        return json.loads((self.folder / f"{name}.json").read_bytes())

    def record(self, **validation: float) -> None:
        """A race is long, so each validation goes at once to a file that can be watched."""
        with (self.folder / "validations.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(validation), file=file)

    def held_batches(self) -> list[tuple[list[str], int]]:
        """The test sentences by length, each batch with the mean number of steps of mmnmt's translations of it."""
        pairs = sorted(zip(self.lines("test.en"), self.read("steps"), strict=True), key=lambda p: len(p[0].split()))
        batches = [pairs[start : start + BATCH_SIZE] for start in range(0, len(pairs), BATCH_SIZE)]
        return [([line for line, _ in batch], round(sum(n for _, n in batch) / len(batch))) for batch in batches]


class _Finished(Exception):
    """Leaves a toolkit's training loop, with the result."""


def finish(**result: float) -> NoReturn:
    raise _Finished(result)


def finish_translating(job: Job, translations: Sequence[str], seconds: float, every: int = 1) -> NoReturn:
    """The translations are of `every` so many lines."""
    import sacrebleu

    write_lines(job.folder / f"{Path(sys.argv[0]).stem}.txt", translations)  # to read afterwards
    bleu = sacrebleu.corpus_bleu(translations, [job.read("references")[::every]]).score
    finish(rate=len(translations) / seconds, cased_bleu=bleu, peak_gb=peak_memory())


def peak_memory() -> float:
    """In GB. `getrusage` would count what the benchmark's own process held when it started this one."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def elapsed() -> float:
    return time.perf_counter() - STARTED


class Referee:
    """A peer calls this after each training step. It ends the training once it has its figure."""

    def __init__(self, job: Job, translate: Callable[[], Sequence[str]]) -> None:
        self.job, self.translate = job, translate  # the validation sentences, with the beam
        self.readings: list[tuple[float, int]] = []
        self.best = 0.0
        self.validating = 0.0  # seconds, which do not count against the peer

    def __call__(self, tokens: int) -> None:
        """`tokens`: all target tokens so far, end marks included."""
        self.readings.append((elapsed(), tokens))
        if self.job.task == "train" and len(self.readings) == WARM_UP_STEPS + self.job.steps:
            start, before = self.readings[WARM_UP_STEPS - 1]
            finish(rate=(tokens - before) / (elapsed() - start))
        if self.job.task == "race":
            seconds, steps = elapsed() - self.validating, len(self.readings)
            if seconds > self.job.limit or steps % _VALIDATE_EVERY == 0:
                bleu = self._bleu()
                self.job.record(seconds=seconds, steps=steps, tokens=tokens, bleu=bleu)
                self.best, self.validating = max(self.best, bleu), elapsed() - seconds
            if seconds > self.job.limit or self.best >= GOAL_BLEU:
                finish(seconds=seconds, bleu=self.best, steps=steps)

    def _bleu(self) -> float:
        import sacrebleu

        pieces = self.job.read("pieces")
        lines = ["".join(pieces[int(id_)] for id_ in line.split() if id_.isdigit()) for line in self.translate()]
        lines = [line.replace("▁", " ").strip() for line in lines]
        return sacrebleu.corpus_bleu(lines, [self.job.read("references")], tokenize="none", force=True).score


def write_lines(path: Path, lines: Sequence[str]) -> str:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def run(**tasks: Callable[[Job, Path], None]) -> None:
    """Do the job on the command line in a scratch folder, and print its result as one line of JSON."""
    fields = json.loads(sys.argv[1])
    job = Job(**fields | {"folder": Path(fields["folder"])})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            tasks[job.task](job, Path(scratch))
        except _Finished as finished:
            print(json.dumps(finished.args[0]))
            return
    sys.exit(f"{job.task} ended without a result.")
