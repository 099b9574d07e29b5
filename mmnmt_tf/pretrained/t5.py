"""Converts a T5 checkpoint (Raffel et al., 2020) into the settings and the weights of our Transformer.

Only its relative positions are an option of the network. The rest is folded into the weights: each norm's gain into the
matrices that follow it, and the unscaled attention into the queries.

    checkpoint = T5Checkpoint("google-t5/t5-small")
    checkpoint.settings()["model.hidden_size"]  # 512
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import safetensors

from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.checkpoints import PIECES, SETTINGS, WEIGHTS, model_file

EMBEDDING, OUTPUT_BIAS = "predictor/words/table", "predictor/bias"
LANGUAGES = {"de": "German", "fr": "French", "ro": "Romanian"}  # those that it has learnt to translate English into
# What our network has built in, under the checkpoint's names. These are also the values of a key that it leaves out.
_REQUIRED = {
    "model_type": "t5",
    "feed_forward_proj": "relu",
    "tie_word_embeddings": True,
    "relative_attention_num_buckets": 32,
    "relative_attention_max_distance": 128,
}
NamedArrays = Iterator[tuple[str, np.ndarray]]


def task_prefix(target_language: str) -> str:
    return f"translate English to {LANGUAGES[target_language]}: "


class T5Checkpoint:
    """`name` is a name on Hugging Face, or the absolute path of a folder with the same files."""

    def __init__(self, name: str) -> None:
        self.name, path = name, model_file(name, SETTINGS)
        try:
            self._config = config = json.loads(path.read_bytes())
            required = _REQUIRED | {"d_kv": config["d_model"] // config["num_heads"]}
        except ValueError, KeyError, TypeError:
            raise InputError(f"{path} is not the config of a T5 model. Name one such as google-t5/t5-small.") from None
        for key, value in required.items():
            if config.get(key, value) != value:
                raise InputError(
                    f"{name} has {key} = {config[key]}, and only the first T5 models, with {value}, can be converted. "
                    "Name one such as google-t5/t5-small."
                )

    def settings(self) -> dict[str, Any]:
        """The config keys that give our Transformer its shape."""
        config = self._config
        return {
            "model.hidden_size": config["d_model"],
            "model.embedding_size": config["d_model"],
            "model.heads": config["num_heads"],
            "model.feed_forward_size": config["d_ff"],
            "model.encoder_layers": config["num_layers"],
            "model.decoder_layers": config.get("num_decoder_layers") or config["num_layers"],
            "model.positions": "relative",
            "model.tie_embeddings": "all",
        }

    def pieces(self) -> bytes:
        """Its SentencePiece model."""
        return model_file(self.name, PIECES).read_bytes()

    def weights(self) -> NamedArrays:
        """Under our names, one at a time, so that the whole model is never in memory twice."""
        settings = self.settings()
        yield EMBEDDING, (table := self._read("shared"))
        yield OUTPUT_BIAS, np.zeros(len(table), np.float32)
        yield "decoder/gain", self._read("decoder.final_layer_norm") * settings["model.hidden_size"] ** -0.5
        for side in ("encoder", "decoder"):
            yield f"{side}/positions/table", self._read(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
            for depth in range(settings[f"model.{side}_layers"]):
                for name, kernel in self._layer(f"{side}.block.{depth}.layer", is_decoder=side == "decoder"):
                    yield f"{side}/stack/{depth}/{name}/kernel", kernel

    def _layer(self, layer: str, is_decoder: bool) -> NamedArrays:
        gain = self._read(f"{layer}.0.layer_norm")
        yield from self._attention("self_attention", f"{layer}.0.SelfAttention", gain, memory_gain=gain)
        yield "self_output", self._kernel(f"{layer}.0.SelfAttention.o")
        if is_decoder:
            gain, memory_gain = self._read(f"{layer}.1.layer_norm"), self._read("encoder.final_layer_norm")
            yield from self._attention("word_attention", f"{layer}.1.EncDecAttention", gain, memory_gain)
            yield "context_output", self._kernel(f"{layer}.1.EncDecAttention.o")
        last = f"{layer}.{2 if is_decoder else 1}"
        yield "feed_forward/first", self._kernel(f"{last}.DenseReluDense.wi", self._read(f"{last}.layer_norm"))
        yield "feed_forward/second", self._kernel(f"{last}.DenseReluDense.wo")

    def _attention(self, ours: str, theirs: str, gain: np.ndarray, memory_gain: np.ndarray) -> NamedArrays:
        yield f"{ours}/query", self._kernel(f"{theirs}.q", gain * self._config["d_kv"] ** 0.5)
        yield f"{ours}/key", self._kernel(f"{theirs}.k", memory_gain)
        yield f"{ours}/value", self._kernel(f"{theirs}.v", memory_gain)

    def _kernel(self, name: str, gain: np.ndarray | float = 1.0) -> np.ndarray:
        """(inputs, outputs), where PyTorch keeps the transpose."""
        return (self._read(name) * gain).T

    def _read(self, name: str) -> np.ndarray:
        path = model_file(self.name, WEIGHTS)
        try:
            # Opened for each array, since the pages of an open file count as the program's memory.
            with safetensors.safe_open(path, "numpy") as file:
                return file.get_tensor(f"{name}.weight").astype(np.float32, copy=False)
        except (safetensors.SafetensorError, TypeError) as error:
            raise InputError(
                f"{path} is not a whole T5 checkpoint in float32 or float16 ({error}). Copy it again."
            ) from None
