"""Times JoeyNMT on the paper's text-only model. Run it with that toolkit's Python; it prints one line of JSON."""

import argparse
import json
import logging
import random
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

# The toolkit is imported inside the functions, so that start-up time includes it.
STARTED = time.perf_counter()
TRAINING_BATCH_SIZE = 32
NEVER = 10**9


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write_bucketed_corpus(work: Path, scratch: Path) -> None:
    """Writes the corpus as shuffled batches of like lengths, since JoeyNMT has no length buckets of its own."""
    generator = random.Random(1)
    pairs = list(zip(read_lines(work / "train.en"), read_lines(work / "train.de"), strict=True))
    generator.shuffle(pairs)
    pairs.sort(key=lambda pair: (len(pair[1].split()), len(pair[0].split())))
    # Only full batches: a short one would shift the boundaries of all that follow it.
    ends = range(TRAINING_BATCH_SIZE, len(pairs) + 1, TRAINING_BATCH_SIZE)
    batches = [pairs[end - TRAINING_BATCH_SIZE : end] for end in ends]
    generator.shuffle(batches)
    write_lines(scratch / "train.en", [source for batch in batches for source, _ in batch])
    write_lines(scratch / "train.de", [target for batch in batches for _, target in batch])


def prepare(work: Path, scratch: Path, splits: list[str]) -> tuple[Any, Any, dict[str, Any]]:
    """Returns JoeyNMT's settings, an untrained model, and the named splits of `scratch` as datasets."""
    from joeynmt.config import parse_global_args
    from joeynmt.data import load_data
    from joeynmt.helpers import set_seed
    from joeynmt.model import build_model

    side = {
        "type": "recurrent",
        "rnn_type": "lstm",
        "num_layers": 1,
        "hidden_size": 512,
        "dropout": 0.3,
        "embeddings": {"embedding_dim": 512},
    }
    decoder = {"attention": "bahdanau", "input_feeding": True, "init_hidden": "bridge", "hidden_dropout": 0.3}
    config = {
        "name": "benchmark",
        "model_dir": str(scratch),
        "use_cuda": False,
        "data": {
            "src": {"lang": "en", "level": "word", "voc_file": str(work / "vocab.en")},
            "trg": {"lang": "de", "level": "word", "voc_file": str(work / "vocab.de")},
            **{split: str(scratch / split) for split in splits},
        },
        "model": {"encoder": {**side, "bidirectional": True}, "decoder": {**side, **decoder}},
        "training": {
            "optimizer": "adam",
            "learning_rate": 7e-4,
            # A constant rate. JoeyNMT demands a scheduler, and its "plateau" one fails with newer PyTorch.
            "scheduling": "exponential",
            "decrease_factor": 1.0,
            "clip_grad_norm": 5.0,
            "batch_size": TRAINING_BATCH_SIZE,
            "shuffle": False,  # keeps the length buckets
            "epochs": NEVER,
            "validation_freq": NEVER,
        },
        "testing": {},
    }
    args = parse_global_args(config)
    set_seed(args.seed)
    source_vocabulary, target_vocabulary, *datasets = load_data(args.data, splits)
    model = build_model(args.model, source_vocabulary, target_vocabulary)
    model.loss_function = (args.train.loss, args.train.label_smoothing)
    return args, model, dict(zip(["train", "dev", "test"], datasets, strict=True))


def train(work: Path, scratch: Path, warmup: int, steps: int) -> dict[str, float]:
    import torch
    from joeynmt.training import TrainManager

    # oneDNN's LSTM does not pay when it is called a word at a time: without it, gradients take about 10% less time.
    torch.backends.mkldnn.enabled = False

    class UnsavedTrainManager(TrainManager):
        def _save_checkpoint(self, new_best: bool, score: float) -> None:
            """Skips the checkpoint that ends every training."""

    write_bucketed_corpus(work, scratch)
    args, model, datasets = prepare(work, scratch, ["train"])
    trainer = UnsavedTrainManager(
        rank=0,
        model=model,
        model_dir=scratch,
        device=args.device,
        autocast=args.autocast,
        train_args=args.train._replace(max_updates=warmup + steps),
    )
    readings: list[tuple[float, int]] = []  # the time and the tokens so far, end marks included, after each step
    trainer.optimizer.register_step_post_hook(
        lambda *_: readings.append((time.perf_counter(), trainer.stats.total_tokens))
    )

    trainer.train_and_validate(datasets["train"], valid_data=datasets["train"])  # validation never comes
    if len(readings) < warmup + steps:  # JoeyNMT swallows an interruption
        raise KeyboardInterrupt
    (start, tokens_before), (end, tokens_after) = readings[warmup - 1], readings[-1]
    return {
        "tokens_per_second": (tokens_after - tokens_before) / (end - start),
        "startup_seconds": start - STARTED,
        "parameters": sum(weights.numel() for weights in model.parameters()),
    }


def translate(work: Path, scratch: Path, beam: int, length: int, batch_size: int) -> dict[str, float]:
    from joeynmt import prediction

    # JoeyNMT sorts only within a batch, which saves no padding.
    sentences = sorted(read_lines(work / "test.en"), key=lambda line: len(line.split()))
    write_lines(scratch / "dev.en", sentences[:batch_size])
    write_lines(scratch / "test.en", sentences)
    args, model, datasets = prepare(work, scratch, ["dev", "test"])
    # This takes exactly `length` decoder steps, none of which may choose the end mark.
    # `predict` reads a minimum length from its settings but does not hand it to the search.
    settings = args.test._replace(beam_size=beam, batch_size=batch_size, max_output_length=length)
    prediction.search = partial(prediction.search, min_output_length=length)
    predict = partial(prediction.predict, model, device=args.device, n_gpu=0, args=settings, autocast=args.autocast)

    predict(datasets["dev"])
    start = time.perf_counter()
    _, _, translations, *_ = predict(datasets["test"])
    write_lines(scratch / "output.de", translations)
    seconds = time.perf_counter() - start
    return {
        "sentences_per_second": len(translations) / seconds,
        "startup_seconds": start - STARTED,
        "output_tokens": sum(len(line.split()) for line in translations),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    training, translating = commands.add_parser("train"), commands.add_parser("translate")
    for command in (training, translating):
        command.add_argument("--work", type=Path, required=True, help="holds train.*, vocab.* and test.en")
    training.add_argument("--warmup", type=int, default=20)
    training.add_argument("--steps", type=int, default=200)
    translating.add_argument("--beam", type=int, default=5)
    translating.add_argument("--length", type=int, default=14)
    translating.add_argument("--batch-size", type=int, default=64)
    args = parser.parse_args()
    if any(isinstance(value, int) and value < 1 for value in vars(args).values()):
        parser.error("every count must be at least 1")

    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as scratch:
        if args.command == "train":
            result = train(args.work, Path(scratch), args.warmup, args.steps)
        else:
            result = translate(args.work, Path(scratch), args.beam, args.length, args.batch_size)
    print(json.dumps({**result, "version": f"{version('joeynmt')} (PyTorch {version('torch')})"}))


if __name__ == "__main__":
    main()
