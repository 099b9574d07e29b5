"""Times OpenNMT-tf on the paper's text-only model. Run it with that toolkit's Python; it prints one line of JSON."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

# The toolkit is imported inside the functions, so that start-up time includes it.
STARTED = time.perf_counter()


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def write_lines(path: Path, lines: list[str]) -> str:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def build_model(work: Path, scratch: Path, params: dict[str, Any]) -> Any:
    import opennmt
    import tensorflow as tf
    import tensorflow_addons as tfa

    tf.keras.utils.set_random_seed(1)
    model = opennmt.models.SequenceToSequence(
        source_inputter=opennmt.inputters.WordEmbedder(embedding_size=512),
        target_inputter=opennmt.inputters.WordEmbedder(embedding_size=512),
        encoder=opennmt.encoders.LSTMEncoder(num_layers=1, num_units=512, bidirectional=True, dropout=0.3),
        decoder=opennmt.decoders.AttentionalRNNDecoder(
            num_layers=1,
            num_units=512,
            bridge_class=partial(opennmt.layers.DenseBridge, activation=tf.tanh),
            attention_mechanism_class=tfa.seq2seq.BahdanauAttention,
            attention_layer_activation=None,  # the paper's projection is linear
            dropout=0.3,
        ),
    )
    marks = [opennmt.PADDING_TOKEN, opennmt.START_OF_SENTENCE_TOKEN, opennmt.END_OF_SENTENCE_TOKEN]
    vocabularies = {
        key: write_lines(scratch / name, marks + read_lines(work / name))
        for key, name in [("source_vocabulary", "vocab.en"), ("target_vocabulary", "vocab.de")]
    }
    model.initialize(vocabularies, params=params)
    return model


def train(work: Path, scratch: Path, warmup: int, steps: int) -> dict[str, float]:
    import tensorflow as tf
    from opennmt.training import Trainer

    params = {
        "optimizer": "Adam",
        "learning_rate": 7e-4,
        "optimizer_params": {"global_clipnorm": 5.0},
        "average_loss_in_time": False,
    }
    model = build_model(work, scratch, params)
    dataset = model.examples_inputter.make_training_dataset(
        str(work / "train.en"),
        str(work / "train.de"),
        batch_size=32,
        shuffle_buffer_size=-1,  # the whole corpus
        length_bucket_width=1,  # the least padding
    )
    tokens = tf.Variable(0, trainable=False)
    readings: list[tuple[float, int]] = []  # the time and the tokens so far, after each step

    class TimedTrainer(Trainer):
        def _accumulate_gradients(self, batch: Any) -> None:
            _, target = batch
            tokens.assign_add(tf.reduce_sum(target["length"]))  # a length includes the end mark
            Trainer._accumulate_gradients(self, batch)

        def _steps(self, *args: Any, **kwargs: Any) -> Iterator[float]:
            for loss in super()._steps(*args, **kwargs):
                readings.append((time.perf_counter(), int(tokens.numpy())))
                yield loss

    # Without a checkpoint or an evaluator, the loop does nothing but train.
    TimedTrainer(model, model.get_optimizer())(dataset, max_step=warmup + steps)
    (start, tokens_before), (end, tokens_after) = readings[warmup - 1], readings[-1]
    return {
        "tokens_per_second": (tokens_after - tokens_before) / (end - start),
        "startup_seconds": start - STARTED,
        "parameters": model.count_params(),
    }


class WarmedDataset:
    """Yields the batches of `warmup`, notes the time, then yields those of `dataset`.

    OpenNMT-tf traces the model anew for each dataset, so a warm-up has to be part of the timed one.
    """

    def __init__(self, warmup: Any, dataset: Any) -> None:
        self.warmup = warmup
        self.dataset = dataset
        self.element_spec = dataset.element_spec
        self.start = 0.0

    def __iter__(self) -> Iterator[Any]:
        yield from self.warmup
        self.start = time.perf_counter()
        yield from self.dataset


def translate(work: Path, scratch: Path, beam: int, length: int, batch_size: int) -> dict[str, float]:
    from opennmt.inference import predict_dataset

    # This takes exactly `length` decoder steps, none of which may choose the end mark.
    params = {"beam_width": beam, "minimum_decoding_length": length, "maximum_decoding_length": length}
    model = build_model(work, scratch, {**params, "num_hypotheses": 1})
    # Sorting fills every batch, where the toolkit's length buckets would leave one partly empty for each bucket.
    sentences = sorted(read_lines(work / "test.en"), key=lambda line: len(line.split()))
    warmup = sentences[:batch_size]
    batches = partial(model.examples_inputter.make_inference_dataset, batch_size=batch_size)
    dataset = WarmedDataset(
        batches(write_lines(scratch / "warmup.en", warmup)), batches(write_lines(scratch / "test.en", sentences))
    )

    predict_dataset(model, dataset, predictions_file=str(scratch / "output.de"))
    seconds = time.perf_counter() - dataset.start
    translations = read_lines(scratch / "output.de")[len(warmup) :]
    return {
        "sentences_per_second": len(translations) / seconds,
        "startup_seconds": dataset.start - STARTED,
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

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # This TensorFlow leaves oneDNN off on many processors; with it, a training step takes about 40% less CPU time.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as scratch:
        if args.command == "train":
            result = train(args.work, Path(scratch), args.warmup, args.steps)
        else:
            result = translate(args.work, Path(scratch), args.beam, args.length, args.batch_size)
    print(json.dumps({**result, "version": f"{version('OpenNMT-tf')} (TensorFlow {version('tensorflow')})"}))


if __name__ == "__main__":
    main()
