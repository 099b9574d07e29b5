"""Times the transformers library: a preset's own weights, an adapter under PEFT, and SigLIP."""

import time
from pathlib import Path
from typing import Any

from job import PHOTOS, Job, Referee, finish, finish_translating, peak_memory, run

_TRANSLATED_TOGETHER, _PHOTOS_TOGETHER = 32, 8
_EVERY = 5  # it translates a sample of the text, since it is slow
_ATTENTION = {"q": "query", "k": "key", "v": "value"}


def merged_model(job: Job) -> Any:
    """Our converter has folded each norm's gain into the matrices, and made the queries √64 times as large."""
    import numpy as np
    import torch
    import transformers

    weights, base = np.load(job.folder / "weights.npz"), job.read("config")["model"]["base"]
    table = weights["predictor/words/table"]
    model = transformers.T5ForConditionalGeneration(transformers.T5Config.from_pretrained(base, vocab_size=len(table)))
    arrays = {
        "shared.weight": table,
        "decoder.final_layer_norm.weight": weights["decoder/gain"] * table.shape[1] ** 0.5,
    }
    for side in "encoder", "decoder":
        arrays[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = weights[
            f"{side}/positions/table"
        ]
        parts = {f"0.SelfAttention.{theirs}": f"self_attention/{ours}" for theirs, ours in _ATTENTION.items()}
        parts["0.SelfAttention.o"], last = "self_output", 1
        if side == "decoder":
            parts |= {f"1.EncDecAttention.{theirs}": f"word_attention/{ours}" for theirs, ours in _ATTENTION.items()}
            parts["1.EncDecAttention.o"], last = "context_output", 2
        parts[f"{last}.DenseReluDense.wi"] = "feed_forward/first"
        parts[f"{last}.DenseReluDense.wo"] = "feed_forward/second"
        for depth in range(model.config.num_layers):
            for theirs, ours in parts.items():
                matrix = weights[f"{side}/stack/{depth}/{ours}/kernel"].T
                arrays[f"{side}.block.{depth}.layer.{theirs}.weight"] = matrix / 8 if theirs.endswith("q") else matrix
    assert not model.load_state_dict({n: torch.tensor(a) for n, a in arrays.items()}, strict=False).unexpected_keys
    model.generation_config.suppress_tokens = np.flatnonzero(weights["predictor/bias"]).tolist()
    return model.eval().to(getattr(torch, job.precision))


def padded(lines: list[str], filler: int = 0) -> Any:
    import torch

    rows = [torch.tensor(list(map(int, line.split()))) for line in lines]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=filler)


def preset(job: Job, scratch: Path) -> None:
    model, pieces, lines = merged_model(job), job.read("pieces"), job.lines("test.en")[::_EVERY]
    order = sorted(range(len(lines)), key=lambda place: len(lines[place].split()))

    def search(places: list[int]) -> dict[int, str]:
        ids = padded([lines[place] for place in places])
        found = model.generate(ids, attention_mask=ids != 0, num_beams=job.beam, max_new_tokens=2 * ids.shape[1])
        texts = ("".join(pieces[id_] for id_ in row if id_ > 1).replace("▁", " ").strip() for row in found.tolist())
        return dict(zip(places, texts, strict=True))

    search(order[:4])
    start, found = time.perf_counter(), dict[int, str]()
    for first in range(0, len(order), _TRANSLATED_TOGETHER):
        found |= search(order[first : first + _TRANSLATED_TOGETHER])
    finish_translating(job, [found[place] for place in sorted(found)], time.perf_counter() - start, every=_EVERY)


def train(job: Job, scratch: Path) -> None:
    """The frozen weights are stored in the precision, which is quicker than casting them for each step."""
    import peft
    import torch
    import transformers

    settings, dtype = job.read("config")["model"], getattr(torch, job.precision)
    base = transformers.T5ForConditionalGeneration.from_pretrained(settings["base"], dropout_rate=0, dtype=dtype)
    model = peft.get_peft_model(base, peft.LoraConfig(r=settings["adapter_rank"], target_modules="all-linear")).train()
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad], lr=1e-4, fused=True)
    referee, tokens = Referee(job, translate=list), 0
    for sources, targets in job.read("batches"):
        source, labels = padded(sources), padded(targets, filler=-100)
        with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
            model(source, attention_mask=source != 0, labels=labels, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        referee(tokens := tokens + int((labels >= 0).sum()))


def siglip(job: Job, scratch: Path) -> None:
    import torch
    import transformers
    from PIL import Image

    name, paths = "google/siglip-base-patch16-224", job.read("mmnmt")["photos"][:PHOTOS]
    model, processor = transformers.SiglipVisionModel.from_pretrained(name), transformers.SiglipImageProcessorPil()

    @torch.inference_mode()
    def encode(some: list[str]) -> None:
        model(**processor([Image.open(path) for path in some], return_tensors="pt"))

    encode(paths[:4])
    start = time.perf_counter()
    for first in range(0, len(paths), _PHOTOS_TOGETHER):
        encode(paths[first : first + _PHOTOS_TOGETHER])
    finish(rate=len(paths) / (time.perf_counter() - start), peak_gb=peak_memory())


if __name__ == "__main__":
    run(preset=preset, train=train, siglip=siglip)
