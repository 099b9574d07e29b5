"""Times OpenNMT-tf on a model of our shape. Run it with that toolkit's Python."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from job import BATCH_SIZE, BEAM, Job, Referee, finish, run, write_lines

_COPIES = 50


def build_model(job: Job, scratch: Path, params: dict[str, Any]) -> Any:
    import opennmt
    import tensorflow as tf
    import tensorflow_addons as tfa

    tf.keras.utils.set_random_seed(1)
    shape = job.read("config")["model"]
    width, dropout = shape["hidden_size"], shape["dropout"]
    if shape["architecture"] == "transformer":
        model = opennmt.models.Transformer(
            num_layers=(shape["encoder_layers"], shape["decoder_layers"]),
            num_units=width,
            num_heads=shape["heads"],
            ffn_inner_dim=shape["feed_forward_size"],
            dropout=dropout,
            attention_dropout=0,
            ffn_dropout=0,
            share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
        )
    else:
        model = opennmt.models.SequenceToSequence(
            source_inputter=opennmt.inputters.WordEmbedder(embedding_size=shape["embedding_size"]),
            target_inputter=opennmt.inputters.WordEmbedder(embedding_size=shape["embedding_size"]),
            encoder=opennmt.encoders.LSTMEncoder(num_layers=1, num_units=width, bidirectional=True, dropout=dropout),
            decoder=opennmt.decoders.AttentionalRNNDecoder(
                num_layers=1,
                num_units=width,
                bridge_class=partial(opennmt.layers.DenseBridge, activation=tf.tanh),
                attention_mechanism_class=tfa.seq2seq.BahdanauAttention,
                attention_layer_activation=None,  # the paper's projection is linear
                dropout=dropout,
            ),
        )
    marks = [opennmt.PADDING_TOKEN, opennmt.START_OF_SENTENCE_TOKEN, opennmt.END_OF_SENTENCE_TOKEN]
    vocabularies = {
        key: write_lines(scratch / name, marks + job.lines(name))
        for key, name in [("source_vocabulary", "vocab.en"), ("target_vocabulary", "vocab.de")]
    }
    model.initialize(vocabularies, params=params)
    return model


def best_lines(found: dict[str, Any]) -> list[str]:
    rows = zip(found["tokens"].numpy(), found["length"].numpy(), strict=True)
    return [b" ".join(tokens[0][: lengths[0]]).decode() for tokens, lengths in rows]


def train(job: Job, scratch: Path) -> None:
    import tensorflow as tf
    from opennmt.training import Trainer

    recipe = job.read("config")["train"]
    params = {
        "optimizer": "Adam",
        "learning_rate": recipe["learning_rate"],
        "optimizer_params": {"beta_2": 0.98, "global_clipnorm": recipe["clip_norm"]},
        "label_smoothing": recipe["label_smoothing"],
        "average_loss_in_time": True,
        "maximum_decoding_length": 60,
        "beam_width": BEAM,
        "length_penalty": 1.0,
    }
    if recipe["warmup_steps"]:
        params |= {"decay_type": "InvSqrtDecay", "decay_params": {"warmup_steps": recipe["warmup_steps"]}}
    model = build_model(job, scratch, params)
    if job.task == "race":
        # As in the published recipe. The default start is so small that dropout drowns the words.
        model.create_variables()
        table = model.labels_inputter.embedding
        table.assign(tf.random.normal(table.shape, stddev=table.shape[1] ** -0.5))
    # Each pass ends with a short batch of every length, which upsets learning. So a pass is many copies of the corpus.
    files = [write_lines(scratch / name, job.lines(name) * _COPIES) for name in ("train.en", "train.de")]
    dataset = model.examples_inputter.make_training_dataset(
        *files,
        batch_size=recipe["batch_tokens"] or recipe["batch_size"],
        batch_type="tokens" if recipe["batch_tokens"] else "examples",
        shuffle_buffer_size=len(job.lines("train.en")),
        length_bucket_width=1,  # the least padding
    )
    validation = model.examples_inputter.make_inference_dataset(str(job.folder / "val.en"), batch_size=BATCH_SIZE)
    infer = tf.function(model.infer, input_signature=[validation.element_spec])
    referee = Referee(job, lambda: [line for batch in validation for line in best_lines(infer(batch))])
    tokens = tf.Variable(0, trainable=False)

    class TimedTrainer(Trainer):
        def _accumulate_gradients(self, batch: Any) -> None:
            _, target = batch
            tokens.assign_add(tf.reduce_sum(target["length"]))  # a length includes the end mark
            Trainer._accumulate_gradients(self, batch)

        def _steps(self, *args: Any, **kwargs: Any) -> Iterator[float]:
            for loss in super()._steps(*args, **kwargs):
                referee(int(tokens.numpy()))
                yield loss

    # Without a checkpoint or an evaluator, the loop does nothing but train.
    TimedTrainer(model, model.get_optimizer())(dataset)


def translate(job: Job, scratch: Path) -> None:
    import tensorflow as tf

    model, batches = build_model(job, scratch, {"beam_width": BEAM, "num_hypotheses": 1}), job.held_batches()
    ordered = write_lines(scratch / "test.en", [line for lines, _ in batches for line in lines])
    dataset = model.examples_inputter.make_inference_dataset(ordered, batch_size=BATCH_SIZE)

    @tf.function(input_signature=[dataset.element_spec, tf.TensorSpec([], tf.int32)])
    def infer(batch: Any, steps: Any) -> Any:
        model.params.update(minimum_decoding_length=steps, maximum_decoding_length=steps)
        return model.infer(batch)

    infer(next(iter(dataset)), batches[0][1])
    start = time.perf_counter()
    found = [line for batch, (_, n) in zip(dataset, batches, strict=True) for line in best_lines(infer(batch, n))]
    finish(rate=len(found) / (time.perf_counter() - start), steps=sum(len(line.split()) for line in found))


if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # This TensorFlow leaves oneDNN off on many processors; with it, a training step takes about 40% less CPU time.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    run(race=train, train=train, translate=translate)
