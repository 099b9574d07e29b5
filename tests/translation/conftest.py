from contextlib import nullcontext

import pytest

from mmnmt_tf.translation.jobs import job, running
from tests.translation.stand_in import StandIn, write_run


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Works in a new folder, where the run `run` translates in chunks of three rows."""
    translator = StandIn()
    monkeypatch.chdir(write_run(tmp_path / "run").parent)
    monkeypatch.setattr(job, "translator_with_terms", translator.load)
    monkeypatch.setattr(job, "without_graphs", nullcontext)
    monkeypatch.setattr(running, "CHUNK", 3)
    return translator
