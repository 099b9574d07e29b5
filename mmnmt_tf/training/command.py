"""`train` from the outside. Every check that needs no TensorFlow comes before its import."""

import json
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mmnmt_tf.config import Config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.errors import InputError
from mmnmt_tf.run_folder import RunFolder
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.training import admission


def train(config: Config, data_dir: Path, out: Path) -> dict[str, Any] | None:
    """Start or resume a run, and return its report. A worker other than the chief writes nothing and returns None."""
    run, chief = RunFolder(out), _is_chief(config)
    admission.check_folder(run, config)
    corpus = load_corpus(config, data_dir)
    fingerprints = corpus.fingerprints()
    with run.locked() if chief else nullcontext():
        admission.check_folder(run, config)  # again, now that nobody else can write there
        admission.check_data(run, fingerprints)
        if report := admission.finished_report(run, config):
            return report if chief else None
        start_tensorflow()
        from mmnmt_tf.training.trainer import Trainer

        trainer = Trainer(config, corpus, run, chief)
        if chief:
            trainer.describe_run(fingerprints)
        trainer.fit()
        return trainer.finish() if chief else None


def _is_chief(config: Config) -> bool:
    if config.train.distribute != "multi_worker":
        return True
    try:
        setting = json.loads(os.environ["TF_CONFIG"])
        task = setting["task"]["type"], setting["task"]["index"]
        return task == ("chief" if "chief" in setting["cluster"] else "worker", 0)
    except (KeyError, TypeError, ValueError):
        example = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise InputError(f"train.distribute is multi_worker, so TF_CONFIG must be set like {example}.") from None
