"""Writes a preset's merged weights as a model of CTranslate2: python ctranslate2_t5.py WORKLOAD OUT"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec

workload, out = map(Path, sys.argv[1:])
model, weights = json.loads((workload / "config.json").read_bytes())["model"], np.load(workload / "weights.npz")
spec = TransformerSpec.from_config(
    (model["encoder_layers"], model["decoder_layers"]), model["heads"], relative_attention_bias=True, rms_norm=True
)
table, ones = weights["predictor/words/table"], np.ones(model["hidden_size"], np.float32)


def fill(part: Any, matrices: list[Any], layer: str, names: list[str]) -> None:
    """Our converter has folded each norm's gain into the matrices. Those that a name joins with + are stacked."""
    part.layer_norm.gamma = ones
    for matrix, joined in zip(matrices, names, strict=True):
        matrix.weight = np.concatenate([weights[f"{layer}/{name}/kernel"].T for name in joined.split("+")])


for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
    stack.scale_embeddings = False
    for depth, layer in enumerate(stack.layer):
        name, own = f"{side}/stack/{depth}", layer.self_attention
        fill(own, own.linear, name, ["self_attention/query+self_attention/key+self_attention/value", "self_output"])
        own.relative_attention_bias = weights[f"{side}/positions/table"]
        own.relative_attention_max_distance = np.int32(128)
        fill(layer.ffn, [layer.ffn.linear_0, layer.ffn.linear_1], name, ["feed_forward/first", "feed_forward/second"])
        if side == "decoder":
            names = ["word_attention/query", "word_attention/key+word_attention/value", "context_output"]
            fill(layer.attention, layer.attention.linear, name, names)
spec.encoder.layer_norm.gamma, spec.decoder.layer_norm.gamma = ones, weights["decoder/gain"]
spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = table
spec.decoder.projection.bias = weights["predictor/bias"]
ids = [str(id_) for id_ in range(len(table))]
spec.register_source_vocabulary(ids)
spec.register_target_vocabulary(ids)
spec.config.bos_token = spec.config.decoder_start_token = "0"
spec.config.eos_token, spec.config.unk_token = "1", "2"
spec.validate()
spec.optimize()
spec.save(str(out))
