import pytest

from tests.corpora import ENGLISH, GERMAN, train, write_lines
from tests.pretrained.tiny_t5 import write_checkpoint

_CONFIG = """\
extends: pretrained.yaml
data:
  train: {source: text.en, target: text.de, weight: 4}
  val: {source: text.en, target: text.de}
model: {base: tiny-t5, adapter_rank: 16}
decode: {meanings: false}
train: {learning_rate: 1e-2, decay_steps: 200, validate_every: 200, precision: float32}
"""


@pytest.fixture(scope="session")
def tiny_t5(shared):
    return shared("t5", lambda folder: write_checkpoint(folder / "tiny-t5")) / "tiny-t5"


@pytest.fixture(scope="session")
def adapter_run(shared):
    """An adapter for a tiny random T5, which stands beside it with its corpus. Tests must change none of them."""

    def make(folder):
        write_checkpoint(folder / "tiny-t5")
        write_lines(folder / "text.en", ENGLISH)
        write_lines(folder / "text.de", GERMAN)
        (folder / "own.yaml").write_text(_CONFIG)
        train(folder / "own.yaml", folder / "run")

    return shared("adapter", make) / "run"
