"""Compares a converted T5 with the transformers library's, on Multi30K's validation captions.

    python tools/check_t5.py google-t5/t5-small --data data --python PEERS/bin/python

That Python needs torch, transformers and sentencepiece.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece

from mmnmt_tf.config import load_config
from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.pretrained.checkpoints import WEIGHTS, model_file
from mmnmt_tf.pretrained.t5 import EMBEDDING, T5Checkpoint, task_prefix
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.text.lines import read_lines

_BATCH, _LIMIT = 25, 80
# Reads batches of source ids. Writes each greedy translation, and the 20 likeliest pieces at each of its steps.
_REFERENCE = f"""
import json, sys, torch, transformers
torch.set_grad_enabled(False)
model, rows = transformers.T5ForConditionalGeneration.from_pretrained(sys.argv[1], dtype=torch.float32).eval(), []
for batch in map(torch.tensor, json.load(sys.stdin)):
    found = model.generate(batch, attention_mask=batch != 0, num_beams=1, do_sample=False, max_new_tokens={_LIMIT},
                           output_logits=True, return_dict_in_generate=True)
    best = torch.stack(found.logits, 1).log_softmax(-1).topk(20)
    rows.append([found.sequences[:, 1:].tolist(), best.indices.tolist(), best.values.tolist()])
json.dump(rows, sys.stdout)
"""


def stock_model(base: str) -> Any:
    """The checkpoint as it is, with no adapter and no added pieces."""
    start_tensorflow()
    from mmnmt_tf.model.build import build_model
    from mmnmt_tf.runs.loading import with_shape_of_base
    from mmnmt_tf.runs.weights import assign, named_weights

    config = with_shape_of_base(load_config("pretrained", [f"model.base={base}"]))
    weights = dict(T5Checkpoint(base).weights())
    words = len(weights[EMBEDDING])
    model = build_model(config, source_words=words, target_words=words, feature_size=0, start_id=0, end_id=1)
    assign(named_weights(model), weights)
    return model


def compare(base: str, captions: list[str], python: Path) -> tuple[int, float]:
    """How many greedy translations are the same, and the largest difference in a log-probability."""
    pieces = sentencepiece.SentencePieceProcessor(model_proto=T5Checkpoint(base).pieces())
    ids = sorted((pieces.encode(task_prefix("de") + caption, add_eos=True) for caption in captions), key=len)
    groups = [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]
    batches = [[row + [0] * (len(group[-1]) - len(row)) for row in group] for group in groups]
    command = [str(python), "-c", _REFERENCE, str(model_file(base, WEIGHTS).parent)]
    reference = json.loads(subprocess.check_output(command, input=json.dumps(batches).encode()))

    model, same, largest = stock_model(base), 0, 0.0
    import tensorflow as tf

    from mmnmt_tf.model.interfaces import Source
    from mmnmt_tf.translation.ensemble import search

    for batch, (theirs, likeliest, log_probs) in zip(batches, reference, strict=True):
        source = Source(tf.constant(batch), tf.constant(np.count_nonzero(batch, axis=1), tf.int32), None, None)
        found = search([model], source, limits=tf.fill([len(batch)], _LIMIT), beam=1)
        for ours, length, row in zip(found.ids.numpy()[:, 0], found.lengths.numpy()[:, 0], theirs, strict=True):
            same += ours[: length + 1].tolist() == [each for each in row if each]
        forced = np.take_along_axis(model.log_probs(source, tf.constant(theirs)).numpy(), np.array(likeliest), axis=2)
        largest = max(largest, float(np.abs(forced - log_probs)[np.array(theirs) != 0].max()))
    return same, largest


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("base")
    parser.add_argument("--data", type=Path, default=Path("data"), help="Multi30K's folder.")
    parser.add_argument("--python", type=Path, required=True)
    args = parser.parse_args()
    same, largest = compare(args.base, read_lines(Multi30K(args.data).text("val", "en"))[:200], args.python)
    print(f"{same} of 200 greedy translations are the same. Log-probabilities differ by at most {largest:.1e}.")
