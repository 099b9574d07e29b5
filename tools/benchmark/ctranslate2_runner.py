"""Times CTranslate2 on a preset's own weights, or on a Transformer of our shape with random ones."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from job import BATCH_SIZE, BEAM, Job, finish, finish_translating, run


def save_model(job: Job, folder: Path) -> None:
    import numpy as np
    from ctranslate2.specs import TransformerSpec

    model, generator = job.read("config")["model"], np.random.default_rng(1)
    width, inner = model["hidden_size"], model["feed_forward_size"] or 2 * model["hidden_size"]
    source, target = (["<unk>", "<s>", "</s>", *job.lines(f"vocab.{language}")] for language in ("en", "de"))
    spec = TransformerSpec.from_config(
        (model["encoder_layers"], model["decoder_layers"]), model["heads"], rms_norm=True
    )

    def fill(part: Any, matrices: list[Any], shapes: list[tuple[int, int]]) -> None:
        part.layer_norm.gamma = np.ones(width, np.float32)
        for matrix, shape in zip(matrices, shapes, strict=True):
            matrix.weight = generator.normal(0, 0.05, shape).astype(np.float32)

    fill(spec.encoder, spec.encoder.embeddings, [(len(source), width)])
    fill(spec.decoder, [spec.decoder.embeddings, spec.decoder.projection], [(len(target), width)] * 2)
    for layer in [*spec.encoder.layer, *spec.decoder.layer]:
        fill(layer.self_attention, layer.self_attention.linear, [(3 * width, width), (width, width)])
        fill(layer.ffn, [layer.ffn.linear_0, layer.ffn.linear_1], [(inner, width), (width, inner)])
    for layer in spec.decoder.layer:
        fill(layer.attention, layer.attention.linear, [(width, width), (2 * width, width), (width, width)])
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def translate(job: Job, scratch: Path) -> None:
    import ctranslate2

    save_model(job, scratch)
    cores = len(os.sched_getaffinity(0))
    translator = ctranslate2.Translator(str(scratch), compute_type="float32", inter_threads=cores, intra_threads=1)

    def search(batches: list[tuple[list[str], int]]) -> list[Any]:
        waiting = [
            translator.translate_batch(
                [line.split() for line in lines],
                beam_size=BEAM,
                min_decoding_length=steps,
                max_decoding_length=steps,
                asynchronous=True,
            )
            for lines, steps in batches
        ]
        return [each.result().hypotheses[0] for batch in waiting for each in batch]

    batches = job.held_batches()
    search(batches[:cores])
    start = time.perf_counter()
    found = search(batches)
    finish(rate=len(found) / (time.perf_counter() - start), steps=sum(map(len, found)))


def preset(job: Job, scratch: Path) -> None:
    import ctranslate2

    # By another process, so that the peak memory is that of translating.
    subprocess.run([sys.executable, Path(__file__).with_name("ctranslate2_t5.py"), job.folder, scratch], check=True)
    cores, pieces = len(os.sched_getaffinity(0)), job.read("pieces")
    translator = ctranslate2.Translator(str(scratch), compute_type=job.precision, inter_threads=cores, intra_threads=1)

    def search(lines: list[str]) -> list[str]:
        sources = [line.split() for line in lines]
        found = translator.translate_batch(sources, beam_size=job.beam, max_batch_size=BATCH_SIZE)
        return ["".join(pieces[int(id_)] for id_ in each.hypotheses[0]).replace("▁", " ").strip() for each in found]

    search(job.lines("test.en")[:8])
    start = time.perf_counter()
    finish_translating(job, search(job.lines("test.en")), time.perf_counter() - start)


if __name__ == "__main__":
    run(translate=translate, preset=preset)
