"""A tiny random T5 checkpoint, and T5 as its paper describes it, in NumPy and on the checkpoint's own names."""

import io
import json
import math
import string

import numpy as np
import safetensors.numpy
import sentencepiece

from tests.corpora import ENGLISH, GERMAN
from tests.model.oracle import log_softmax

WIDTH, HEADS, INNER, LAYERS, SPARE_ROWS = 32, 2, 48, 2, 28


def write_checkpoint(folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(
            [*ENGLISH, *GERMAN, " ".join(string.ascii_letters + string.digits + ".,:;!?'()[]*-$%&/")]
        ),
        model_writer=pieces,
        vocab_size=160,
        hard_vocab_limit=False,
        character_coverage=1.0,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    rows = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue()).get_piece_size() + SPARE_ROWS
    config = {"model_type": "t5", "d_model": WIDTH, "d_kv": WIDTH // HEADS, "d_ff": INNER, "vocab_size": rows}
    (folder / "config.json").write_text(json.dumps(config | {"num_heads": HEADS, "num_layers": LAYERS}))
    safetensors.numpy.save_file(_weights(rows, np.random.default_rng(seed)), folder / "model.safetensors")
    return folder


def _weights(rows, random):
    shapes = {}
    for side, attentions in {"encoder": ["SelfAttention"], "decoder": ["SelfAttention", "EncDecAttention"]}.items():
        shapes[f"{side}.final_layer_norm"] = (WIDTH,)
        shapes[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"] = (32, HEADS)
        for layer in (f"{side}.block.{depth}.layer" for depth in range(LAYERS)):
            shapes |= {f"{layer}.{place}.layer_norm": (WIDTH,) for place in range(len(attentions) + 1)}
            for place, name in enumerate(attentions):
                shapes |= {f"{layer}.{place}.{name}.{matrix}": (WIDTH, WIDTH) for matrix in "qkvo"}
            dense = f"{layer}.{len(attentions)}.DenseReluDense"
            shapes |= {f"{dense}.wi": (INNER, WIDTH), f"{dense}.wo": (WIDTH, INNER)}
    weights = {
        name: random.uniform(0.5, 1.5, shape) if len(shape) == 1 else random.normal(0, shape[1] ** -0.5, shape)
        for name, shape in shapes.items()
    }
    weights["shared"] = random.normal(0, 2, (rows, WIDTH))
    return {f"{name}.weight": np.float32(array) for name, array in weights.items()}


def bucket(offset, looks_ahead):
    """For a key that stands `offset` places after its query."""
    count, distance = (16, abs(offset)) if looks_ahead else (32, max(-offset, 0))
    first, exact = count * (looks_ahead and offset > 0), count // 2
    if distance < exact:
        return first + distance
    # The last term keeps a distance that lies exactly on an edge from being rounded down.
    return first + min(count - 1, exact + int(math.log(distance / exact) / math.log(128 / exact) * exact + 1e-9))


class T5Oracle:
    def __init__(self, folder):
        stored = safetensors.numpy.load_file(folder / "model.safetensors")
        self.w = {name.removesuffix(".weight"): np.float64(array) for name, array in stored.items()}

    def log_probs(self, source, target):
        output = self._stack("decoder", [0, *target[:-1]], memory=self._stack("encoder", source))
        return log_softmax(output * WIDTH**-0.5 @ self.w["shared"].T)

    def _stack(self, side, ids, memory=None):
        x, places = self.w["shared"][ids], range(len(ids))
        buckets = [[bucket(key - query, side == "encoder") for key in places] for query in places]
        bias = self.w[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"][buckets]
        if side == "decoder":
            bias = np.where(np.tri(len(ids), dtype=bool)[..., None], bias, -np.inf)
        for layer in (f"{side}.block.{depth}.layer" for depth in range(LAYERS)):
            y = self._normed(x, f"{layer}.0.layer_norm")
            x = x + self._attention(y, y, f"{layer}.0.SelfAttention", bias)
            if side == "decoder":
                y = self._normed(x, f"{layer}.1.layer_norm")
                x = x + self._attention(y, memory, f"{layer}.1.EncDecAttention", np.zeros(HEADS))
            last = f"{layer}.{1 + (side == 'decoder')}"
            inner = self._normed(x, f"{last}.layer_norm") @ self.w[f"{last}.DenseReluDense.wi"].T
            x = x + np.maximum(inner, 0) @ self.w[f"{last}.DenseReluDense.wo"].T
        return self._normed(x, f"{side}.final_layer_norm")

    def _normed(self, x, name):
        return x / np.sqrt((x**2).mean(axis=1, keepdims=True) + 1e-6) * self.w[name]

    def _attention(self, x, memory, name, bias):
        q, k, v = (
            np.hsplit(y @ self.w[f"{name}.{m}"].T, HEADS) for y, m in zip((x, memory, memory), "qkv", strict=True)
        )
        heads = [np.exp(log_softmax(q[head] @ k[head].T + bias[..., head])) @ v[head] for head in range(HEADS)]
        return np.hstack(heads) @ self.w[f"{name}.o"].T
