"""Translates with a run whose photo chooses among meanings, and tells review which words the photo has settled."""

from typing import Any

import numpy as np
import tensorflow as tf

from mmnmt_tf.translation.jobs.journal import Found, Translation
from mmnmt_tf.translation.photo_inputs import Images
from mmnmt_tf.translation.translator import Translator

_AT_ONCE = 64  # captions


def with_settled_words(translator: Translator, sentences: list[str], images: Images, **search: Any) -> list[Found]:
    assert translator.pipeline.steering
    chooser = translator.pipeline.steering.choosers[0]
    features = translator.photo_inputs.features(images).held()  # one short vector for each photo
    found = translator.n_best(sentences, features, **search)
    lines, _ = translator.prepare(sentences, features)
    with_photo, settled = np.flatnonzero(features.rows >= 0), {}
    for start in range(0, len(with_photo), _AT_ONCE):
        places = with_photo[start : start + _AT_ONCE]
        best = tf.constant([found[place][0].text for place in places])
        for place, notes in zip(places, chooser.settled(translator.inputs(lines, features, places), best), strict=True):
            settled[place] = [note.rpartition(":")[0] for note in notes.numpy().decode().splitlines()]
    return [[Translation(*each, settled.get(place, ())) for each in row] for place, row in enumerate(found)]
