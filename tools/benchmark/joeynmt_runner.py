"""Times JoeyNMT's training of a model of our shape. Run it with that toolkit's Python."""

import logging
import random
from pathlib import Path
from typing import Any

from job import BATCH_SIZE, BEAM, Job, Referee, run, write_lines

NEVER = 10**9


def bucketed(job: Job, scratch: Path) -> dict[str, Any]:
    """Writes the corpus as shuffled batches of like lengths, since JoeyNMT has no length buckets of its own."""
    recipe, generator = job.read("config")["train"], random.Random(1)
    pairs = list(zip(job.lines("train.en"), job.lines("train.de"), strict=True))
    generator.shuffle(pairs)
    pairs.sort(key=lambda pair: (len(pair[1].split()), len(pair[0].split())))
    mean_length = sum(len(target.split()) + 1 for _, target in pairs) / len(pairs)
    size = round(recipe["batch_tokens"] / mean_length) if recipe["batch_tokens"] else recipe["batch_size"]
    # Only full batches: a short one would shift the boundaries of all that follow it.
    batches = [pairs[end - size : end] for end in range(size, len(pairs) + 1, size)]
    generator.shuffle(batches)
    write_lines(scratch / "train.en", [source for batch in batches for source, _ in batch])
    write_lines(scratch / "train.de", [target for batch in batches for _, target in batch])
    return {"batch_size": size, "shuffle": False}


def model_settings(shape: dict[str, Any]) -> dict[str, Any]:
    side = {"hidden_size": shape["hidden_size"], "dropout": shape["dropout"]}
    if shape["architecture"] == "transformer":
        side |= {"type": "transformer", "num_heads": shape["heads"], "ff_size": shape["feed_forward_size"]}
        side |= {"layer_norm": "pre", "embeddings": {"embedding_dim": shape["embedding_size"], "scale": True}}
        sides = {name: side | {"num_layers": shape[f"{name}_layers"]} for name in ("encoder", "decoder")}
        start = {"embed_initializer": "normal", "embed_init_weight": shape["embedding_size"] ** -0.5}  # as published
        return sides | start | {"tied_embeddings": True, "tied_softmax": True}
    side |= {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1}
    side |= {"embeddings": {"embedding_dim": shape["embedding_size"]}}
    decoder = {"attention": "bahdanau", "input_feeding": True, "init_hidden": "bridge"}
    return {"encoder": side | {"bidirectional": True}, "decoder": side | decoder | {"hidden_dropout": shape["dropout"]}}


def training_settings(recipe: dict[str, Any]) -> dict[str, Any]:
    # JoeyNMT demands a scheduler even for a constant rate.
    schedule = {"scheduling": "exponential", "decrease_factor": 1.0}
    if recipe["warmup_steps"]:
        schedule = {"scheduling": "warmupinversesquareroot", "learning_rate_warmup": recipe["warmup_steps"]}
    return schedule | {
        "optimizer": "adam",
        "adam_betas": [0.9, 0.98],
        "learning_rate": recipe["learning_rate"],
        "learning_rate_min": 0.0,
        "label_smoothing": recipe["label_smoothing"],
        "normalization": "tokens",
        "clip_grad_norm": recipe["clip_norm"],
        "epochs": NEVER,
        "updates": NEVER,
        "validation_freq": NEVER,
    }


def train(job: Job, scratch: Path) -> None:
    import torch
    from joeynmt.config import parse_global_args
    from joeynmt.data import load_data
    from joeynmt.helpers import set_seed
    from joeynmt.model import build_model
    from joeynmt.prediction import predict
    from joeynmt.training import TrainManager

    ours = job.read("config")
    if job.task == "train":
        corpus, batches = scratch, bucketed(job, scratch)
    else:  # to learn, it needs new batches in each epoch
        corpus, batches = job.folder, {"batch_size": ours["train"]["batch_tokens"], "batch_type": "token"}
    sides = {
        side: {"lang": language, "level": "word", "voc_file": str(job.folder / f"vocab.{language}")}
        for side, language in (("src", "en"), ("trg", "de"))
    }
    args = parse_global_args(
        {
            "name": "benchmark",
            "model_dir": str(scratch),
            "use_cuda": False,
            "data": sides | {"train": str(corpus / "train"), "dev": str(job.folder / "val")},
            "model": model_settings(ours["model"]),
            "training": training_settings(ours["train"]) | batches,
            "testing": {
                "beam_size": BEAM,
                "beam_alpha": 1.0,
                "batch_size": BATCH_SIZE,
                "max_output_length": 60,
                "eval_metrics": [],
            },
        }
    )
    set_seed(args.seed)
    source_vocabulary, target_vocabulary, pairs, validation, _ = load_data(args.data, ["train", "dev"])
    model = build_model(args.model, source_vocabulary, target_vocabulary)
    model.loss_function = (args.train.loss, args.train.label_smoothing)
    # oneDNN's LSTM does not pay when it is called a word at a time: without it, gradients take about 10% less time.
    torch.backends.mkldnn.enabled = ours["model"]["architecture"] == "transformer"

    def translate() -> list[str]:
        return predict(model, validation, device=args.device, n_gpu=0, args=args.test, autocast=args.autocast)[2]

    referee = Referee(job, translate)
    trainer = TrainManager(
        rank=0, model=model, model_dir=scratch, device=args.device, autocast=args.autocast, train_args=args.train
    )
    trainer.optimizer.register_step_post_hook(lambda *_: referee(trainer.stats.total_tokens))
    trainer.train_and_validate(pairs, valid_data=validation)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    run(race=train, train=train)
