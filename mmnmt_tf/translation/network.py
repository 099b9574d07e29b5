"""What a pipeline asks of its models: to search, to score given translations, and to say where they looked."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf

from mmnmt_tf.config import Config
from mmnmt_tf.fast.mapped_tensors import release_pages
from mmnmt_tf.fast.stored_graphs import StoredFunction
from mmnmt_tf.model.interfaces import AttentionMaps, Source
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.translation import ensemble
from mmnmt_tf.translation.search import Hypotheses

Function = Callable[..., Sequence[tf.Tensor]]


class Network:
    def __init__(self, models: Sequence[Seq2Seq], config: Config) -> None:
        self.models, self.config = models, config

    def search(self, source: Source, limits: tf.Tensor, beam: Any, prune: Any, allowed: tf.Tensor | None) -> Hypotheses:
        decode = self.config.decode
        options = {"length_penalty": decode.length_penalty, "guidance": decode.guidance}
        return ensemble.search(self.models, source, limits=limits, beam=beam, prune=prune, allowed=allowed, **options)

    def log_probs(self, source: Source, target: tf.Tensor) -> tf.Tensor:
        """Teacher forcing on target (batch, time): (batch, time, words)."""
        return ensemble.log_probs(self.models, source, target)

    def attention(self, source: Source, targets: tf.Tensor) -> AttentionMaps:
        return ensemble.attention(self.models, source, targets)

    def for_export(self) -> Network:
        return self


class PretrainedNetwork(Network):
    """Its models are large and read only text. Each method has a graph of its own, which the cache keeps."""

    def __init__(self, models: Sequence[Seq2Seq], config: Config) -> None:
        super().__init__(models, config)
        self._plain, self._functions, self._lock = Network(models, config), dict[str, Function](), threading.Lock()

    def search(self, source: Source, limits: tf.Tensor, beam: Any, prune: Any, allowed: tf.Tensor | None) -> Hypotheses:
        rules = limits, tf.cast(beam, tf.int32), tf.cast(prune, tf.float32)
        return Hypotheses(*self._call("search", partial(self._plain.search, allowed=None), source, *rules))

    def log_probs(self, source: Source, target: tf.Tensor) -> tf.Tensor:
        return self._call("log_probs", lambda *given: [self._plain.log_probs(*given)], source, target)[0]

    def attention(self, source: Source, targets: tf.Tensor) -> AttentionMaps:
        (weights,) = self._call("attention", lambda *given: [self._plain.attention(*given)["words"]], source, targets)
        return {"words": weights}

    def for_export(self) -> Network:
        return _ExportedNetwork(self.models, self.config)

    def _call(self, name: str, method: Function, source: Source, *more: tf.Tensor) -> Sequence[tf.Tensor]:
        def of_tensors(ids: tf.Tensor, lengths: tf.Tensor, *rest: tf.Tensor) -> Sequence[tf.Tensor]:
            return method(Source(ids, lengths, features=None, has_photo=None), *rest)

        inputs = source.ids, source.lengths, *more
        with self._lock:  # two batches start together
            if name not in self._functions:
                specs = [tf.TensorSpec([None] * each.shape.rank, each.dtype) for each in inputs]
                self._functions[name] = self._function(name, of_tensors, specs)
        outputs = self._functions[name](*inputs)
        release_pages()  # oneDNN now has its own copy of each matrix
        return outputs

    def _function(self, name: str, function: Function, specs: list[tf.TensorSpec]) -> Function:
        variables = [variable for model in self.models for variable in model.tensorflow_variables()]
        with tf.init_scope():
            return StoredFunction(function, specs, variables, key=(name, self.config.decode.length_penalty))


class _ExportedNetwork(PretrainedNetwork):
    def _function(self, name: str, function: Function, specs: list[tf.TensorSpec]) -> Function:
        """One that stays a function, so that its callers share its ops, and the weights that those lay out."""
        return tf.function(function, specs, autograph=False, experimental_attributes={"_noinline": True})


def network_of(models: Sequence[Seq2Seq], config: Config) -> Network:
    is_merged = config.model.base is not None and not any(model.adapter_rank for model in models)
    return (PretrainedNetwork if is_merged and not config.decode.shortlist else Network)(models, config)
