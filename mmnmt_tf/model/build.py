"""Makes the model that a config describes."""

import re
from functools import partial
from typing import Any

from mmnmt_tf.config import Config
from mmnmt_tf.config.schema import ModelConfig
from mmnmt_tf.model.embedding import Embedding
from mmnmt_tf.model.gate import GatedFusion
from mmnmt_tf.model.interfaces import Decoder, Encoder, Visual
from mmnmt_tf.model.outputs import OUTPUTS
from mmnmt_tf.model.recurrent.decoder import RecurrentDecoder
from mmnmt_tf.model.recurrent.encoder import RecurrentEncoder
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.model.transformer.decoder import TransformerDecoder
from mmnmt_tf.model.transformer.encoder import TransformerEncoder
from mmnmt_tf.model.visual import GridFeatures


def build_model(
    config: Config,
    *,
    source_words: int,
    target_words: int,
    feature_size: int,
    precision: str = "float32",
    added_words: int = 0,
    **options: Any,
) -> Seq2Seq:
    """The parts draw their first weights in the order in which they are made here.

    `added_words` have their rows in an adapter, and `options` go to `Seq2Seq`.
    """
    model, dtype = config.model, precision if precision == "float32" else f"mixed_{precision}"

    def embedding(words: int) -> Embedding:
        return Embedding(
            words=words, width=model.embedding_size, scale=model.scale_embeddings, added=added_words, dtype=dtype
        )

    target_embedding = embedding(target_words)
    source_embedding = None if model.tie_embeddings == "all" else embedding(source_words)
    encoder = _encoder(model, dtype)
    visual = _visual(config, encoder.output_size, feature_size, dtype) if model.multimodal else None
    image_size = None if model.fusion in ("none", "gate") else feature_size  # of what the decoder attends to
    if model.architecture == "transformer":
        decoder: Decoder = _transformer_decoder(config, image_size, dtype)
    else:
        decoder = _recurrent_decoder(config, encoder.output_size, image_size, dtype)
    output = OUTPUTS[model.output](
        words=target_words,
        width=decoder.output_size,
        tied=model.tie_embeddings != "none",
        samples=model.output_samples,
        smoothing=config.train.label_smoothing,
        dtype=dtype,
    )
    network = Seq2Seq(
        source_embedding=source_embedding,
        target_embedding=target_embedding,
        encoder=encoder,
        visual=visual,
        decoder=decoder,
        output=output,
        **options,
        dtype=dtype,
    )
    _drop_numbers_from_names(network)
    return network


def _drop_numbers_from_names(network: Seq2Seq) -> None:
    """TensorFlow adds gradients up in the order of their ops' names, and Keras numbers all the layers of a process.

    With those numbers, a resumed run could round differently from one that was never stopped.
    """
    for layer in network._flatten_layers():
        if type(layer).__module__.startswith("mmnmt_tf."):  # a plugin's layers may need their names to differ
            layer.name = re.sub(r"_\d+$", "", layer.name)


def _encoder(model: ModelConfig, dtype: str) -> Encoder:
    if model.architecture == "transformer":
        return TransformerEncoder(layers=model.encoder_layers, **_transformer(model), dtype=dtype)
    return RecurrentEncoder(
        embedding_size=model.embedding_size,
        cell=_cell(model),
        layers=model.encoder_layers,
        embedding_dropout=_rate(model.embedding_dropout, model),
        annotation_dropout=_rate(model.annotation_dropout, model),
        variational=model.variational_dropout,
        dtype=dtype,
    )


def _visual(config: Config, text_size: int, feature_size: int, dtype: str) -> Visual:
    model = config.model
    pre_attention = {
        "units": model.hidden_size,
        "fusion": model.pre_attention,
        "d": model.pre_attention_size,
        "normalize": model.pre_attention_normalize,
    }
    kind: Any = partial(GatedFusion, dropout=model.dropout) if model.fusion == "gate" else GridFeatures
    return kind(
        text_size=text_size,
        feature_size=feature_size,
        normalize=config.images.normalize,
        pre_attention=None if model.pre_attention == "none" else pre_attention,
        photo_dropout=model.photo_dropout,
        dtype=dtype,
    )


def _recurrent_decoder(config: Config, text_size: int, image_size: int | None, dtype: str) -> RecurrentDecoder:
    model = config.model
    return RecurrentDecoder(
        embedding_size=model.embedding_size,
        text_size=text_size,
        image_size=image_size,
        output_size=model.hidden_size if model.tie_embeddings == "none" else model.embedding_size,
        cell=_cell(model),
        attention={"units": model.hidden_size, "scorer": model.scorer, "rank": model.scorer_rank, **_fusion(config)},
        input_feeding=model.input_feeding,
        conditional=model.conditional,
        deep_output=model.deep_output,
        embedding_dropout=_rate(model.embedding_dropout, model),
        output_dropout=_rate(model.output_dropout, model),
        variational=model.variational_dropout,
        dtype=dtype,
    )


def _transformer_decoder(config: Config, image_size: int | None, dtype: str) -> TransformerDecoder:
    model = config.model
    image = {"size": image_size, **_fusion(config)} if image_size else None
    return TransformerDecoder(layers=model.decoder_layers, image=image, **_transformer(model), dtype=dtype)


def _transformer(model: ModelConfig) -> dict[str, Any]:
    return {
        "width": model.hidden_size,
        "heads": model.heads,
        "inner_size": model.feed_forward_size or 2 * model.hidden_size,
        "relative_positions": model.positions == "relative",
        "dropout": model.dropout,
        "embedding_dropout": _rate(model.embedding_dropout, model),
    }


def _fusion(config: Config) -> dict[str, Any]:
    return {
        "fusion": config.model.fusion,
        "d": config.model.fusion_size,
        "normalize": config.model.fusion_normalize,
        "scale": config.model.scale_fusion,
        "stand_in": config.data.missing_images == "mask",
    }


def _cell(model: ModelConfig) -> dict[str, Any]:
    return {
        "kind": model.cell,
        "units": model.hidden_size,
        "layer_norm": model.layer_norm,
        "orthogonal": model.orthogonal,
        "dropout": model.dropout if model.variational_dropout else 0.0,
    }


def _rate(own: float | None, model: ModelConfig) -> float:
    return model.dropout if own is None else own
