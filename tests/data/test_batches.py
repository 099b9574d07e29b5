import itertools

import numpy as np
import pytest

from mmnmt_tf.data.batches import steps


@pytest.mark.parametrize("tokens", [None, 200])
def test_an_epoch_holds_each_sentence_once_and_any_step_can_be_the_first(tokens):
    random = np.random.default_rng(0)
    corpus = [[[1] * length for length in random.integers(1, 20, 500)] for _ in range(2)]
    has_photo = random.random(500) < 0.3

    def plan(seed, first, count=120):
        planned = itertools.islice(steps(lambda generator: corpus, has_photo, seed, 16, tokens, first), count)
        return [step.sentences.tolist() for step in planned]

    batches = plan(1, 0)
    seen = list(itertools.chain(*batches))
    assert sorted(seen[:500]) == sorted(seen[500:1000]) == list(range(500)) and seen[:500] != seen[500:1000]
    assert plan(1, 70, 50) == batches[70:] and plan(2, 0) != batches
    for batch in batches:
        assert len(set(has_photo[batch])) == 1
        assert len(batch) * max(len(corpus[1][i]) + 1 for i in batch) <= tokens if tokens else len(batch) <= 16
