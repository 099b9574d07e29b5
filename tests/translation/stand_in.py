"""`translate` without TensorFlow: a run that has no weights, and a translator that writes its source in capitals."""

import gc
import io
import json
import os
import resource
import signal
import sys
from pathlib import Path

import sentencepiece

from mmnmt_tf.cli import main
from mmnmt_tf.translation.jobs import job, running

INPUTS = Path(__file__).with_name("inputs")
_CONFIG = """\
data: {missing_images: mask}
model: {fusion: gate}
text: {tokenizer: lossless, subwords: bpe, lowercase: false, literals: true}
"""


def write_run(folder):
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps({"format_version": 2}))
    (folder / "config.yaml").write_text(_CONFIG)
    (folder / "model.safetensors").write_text("weights")
    with (folder / "source.subwords.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["a dog"]), model_writer=file, model_type="char", minloglevel=2
        )
    return folder


class StandIn:
    """`asked` holds the sentences that it has translated, and `photos` each call's. It fails after `most`."""

    def __init__(self):
        self.asked, self.photos, self.most, self.terms = [], [], None, {}

    def load(self, runs, terms, gender):
        self.terms = terms or {}
        return self

    def n_best(self, sentences, images, n, **search):
        if self.most is not None and len(self.asked) >= self.most:
            raise KeyboardInterrupt
        self.asked += sentences
        self.photos.append(images)
        words = (sentence.replace(" / ", "\n").split(" ") for sentence in sentences)
        return [[(" ".join(self.terms.get(word, word.upper()) for word in each), -0.5)] * n for each in words]


def translate_in_this_process(arguments, log, kill_at=None, most_bytes=None):
    """Dies before its `kill_at`-th call on a file or on the system. If it lives, `log` ends with their number."""
    job.translator_with_terms, running.CHUNK, calls = StandIn().load, 3, 0
    gc.freeze()  # so that collecting is quick
    safe_output = job.safe_output

    def count(frame, event, function):
        nonlocal calls
        if event == "c_call" and (function.__module__ == "posix" or isinstance(function.__self__, io.BufferedIOBase)):
            calls += 1
            if calls == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    def counting_from_here(out):  # until now, files were only read
        sys.setprofile(count)
        return safe_output(out)

    job.safe_output, sys.stderr = counting_from_here, io.StringIO()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes or limits[0], limits[1]))
    try:
        main(["translate", *map(str, arguments)])
    except SystemExit as end:
        status = end.code
    finally:
        sys.setprofile(None)
        gc.collect()  # a file that was left open prints its traceback now
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        log.write_text(f"{sys.stderr.getvalue()}\n{calls}")
    sys.exit(status)
