import itertools

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.runs.weights import named_weights, read_out
from mmnmt_tf.translation import ensemble
from mmnmt_tf.translation.search import beam_search
from tests.model.oracle import log_softmax
from tests.model.tiny import TINY_TRANSFORMER, WORDS, sentences, tiny_batch, tiny_model
from tests.model.transformer_oracle import oracle_for

STATES = 97


def tables(seed, count, words):
    """For each sentence, a language model whose state is a hash of the whole history."""
    return log_softmax(2 * np.random.default_rng(seed).normal(size=(count, STATES, words))).astype("float32")


def next_log_probs(table, prefix):
    state = 1
    for word in (0, *prefix):
        state = (7 * state + word) % STATES
    return table[state]


@tf.function(reduce_retracing=True, autograph=False)
def _search(table, limits, beam, length_penalty, prune):
    def step(previous, state, table, places):
        state = (7 * state + previous) % STATES
        return tf.gather_nd(table, tf.stack([places // beam, state], axis=1)), state

    return beam_search(
        step,
        tf.ones_like(limits),
        table,
        limits,
        beam,
        start_id=0,
        end_id=0,
        length_penalty=length_penalty,
        prune=prune,
    )


def as_lists(found):
    ids, lengths, scores = (part.numpy() for part in found)
    return [
        [(tuple(row[:n]), pytest.approx(s, abs=2e-4)) for row, n, s in zip(*each, strict=True) if s > -np.inf]
        for each in zip(ids, lengths, scores, strict=True)
    ]


def search(table, limits, beam, length_penalty=1.0, prune=np.inf):
    return as_lists(_search(*map(tf.constant, (table, limits, beam, length_penalty, prune))))


def lecture_search(log_probs, limit, beam, prune=np.inf):
    live, finished = [((), 0.0)], []
    while live:
        candidates = [
            ((*prefix, word), total + gain)
            for prefix, total in live
            for word, gain in enumerate(log_probs(prefix))
            if gain > -np.inf and (word == 0 if len(prefix) == limit else word or prefix)
        ]
        best = sorted(candidates, key=lambda each: -each[1])[: beam - len(finished)]
        finished += [(words[:-1], total / len(words)) for words, total in best if words[-1] == 0]
        live = [each for each in best if each[0][-1] != 0 and each[1] >= best[0][1] - prune]
    return sorted(finished, key=lambda each: -each[1])


@pytest.mark.parametrize(("seed", "length_penalty"), [(0, 1.0), (1, 0.0), (2, 1.7)])
def test_a_wide_beam_is_exhaustive_search(seed, length_penalty):
    models, limits = tables(seed, 3, words=3), [4, 2, 3]
    for table, limit, found in zip(models, limits, search(models, limits, 32, length_penalty), strict=True):
        every = [words for n in range(1, limit + 1) for words in itertools.product([1, 2], repeat=n)]
        totals = {w: sum(next_log_probs(table, w[:t])[y] for t, y in enumerate((*w, 0))) for w in every}
        scored = [(words, total / (len(words) + 1) ** length_penalty) for words, total in totals.items()]
        assert found == sorted(scored, key=lambda each: -each[1])


@pytest.mark.parametrize(("beam", "words"), [(1, 7), (2, 7), (5, 7), (3, 700)])
def test_a_narrow_beam_is_the_lecture_notes_search_for_each_sentence_alone(beam, words):
    models, limits = tables(beam, 12, words), [9, 0, 3, 12, 1, 7, 7, 2, 15, 4, 6, 8]
    for table, limit, found in zip(models, limits, search(models, limits, beam), strict=True):
        assert found == lecture_search(lambda prefix, table=table: next_log_probs(table, prefix), limit, beam)


def test_pruning_drops_the_hypotheses_that_fall_behind():
    models, limits = tables(3, 6, words=7), [9, 0, 3, 12, 1, 7]
    pruned = search(models, limits, 5, prune=1.0)
    for table, limit, found in zip(models, limits, pruned, strict=True):
        assert found == lecture_search(lambda prefix, table=table: next_log_probs(table, prefix), limit, 5, prune=1.0)
    assert sum(map(len, pruned)) < sum(map(len, search(models, limits, 5)))


@pytest.mark.parametrize("shortlisted", [False, True])
def test_an_ensemble_searches_the_mean_of_its_members_probabilities(shortlisted):
    members = [
        tiny_model("pre_attention", seed=1),
        tiny_model("text_only", "model.cell=gru" if shortlisted else TINY_TRANSFORMER, seed=2),
    ]
    oracles = [oracle_for(config, read_out(named_weights(model))) for config, model in members]
    batch, limits = tiny_batch(members[0][0]), [3, 4, 2]
    allowed = np.ones((3, WORDS), bool)
    if shortlisted:
        allowed[:, 4] = allowed[0, 5:8] = allowed[1, 1:4] = False
    models, shortlists = [model for _, model in members], tf.constant(allowed) if shortlisted else None
    found = ensemble.search(models, batch.source, limits=tf.constant(limits), beam=3, allowed=shortlists)

    for (source, _, image), limit, listed, ours in zip(sentences(batch), limits, allowed, as_lists(found), strict=True):

        def log_probs(prefix, source=source, image=image, listed=listed):
            each = [np.where(listed, oracle.log_probs(source, [*prefix, 0], image)[-1], -np.inf) for oracle in oracles]
            return np.logaddexp(*map(log_softmax, each)) - np.log(2)

        assert ours == lecture_search(log_probs, limit, 3)


def test_guidance_searches_beyond_the_photos_effect():
    config, model = tiny_model("text_only", f"{TINY_TRANSFORMER} model.fusion=gate data.missing_images=mask")
    oracle, batch, limits = oracle_for(config, read_out(named_weights(model))), tiny_batch(config), [3, 4, 2]
    found = ensemble.search([model], batch.source, limits=tf.constant(limits), beam=3, guidance=2.5)
    for (source, _, image), limit, ours in zip(sentences(batch), limits, as_lists(found), strict=True):

        def log_probs(prefix, source=source, image=image):
            text, with_photo = (oracle.log_probs(source, [*prefix, 0], shown)[-1] for shown in (None, image))
            return log_softmax(text + 2.5 * (with_photo - text))

        assert ours == lecture_search(log_probs, limit, 3)
