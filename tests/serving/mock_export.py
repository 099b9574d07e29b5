"""A SavedModel with an export's signatures, whose answers can be worked out by hand.

It "translates" by reversing the words, and its score is the photo's size in bytes or the sum of the features.
Without a photo, red becomes grey.
Target word t looks at the source word that it repeats, and at the photo's cell in row t and column 13.
"""

import io
import json

import tensorflow as tf
from PIL import Image

MAX_TOKENS = 12


def photo_bytes(size=(64, 48), form="JPEG"):
    file = io.BytesIO()
    Image.linear_gradient("L").resize(size).save(file, form)
    return file.getvalue()


def write_export(folder, image="required", version=1, pooled=False, **settings):
    module, strings = tf.Module(), tf.TensorSpec([None], tf.string)

    def traced(function, **inputs):
        return tf.function(function, autograph=False).get_concrete_function(text=strings, **inputs)

    def blind(text, image):
        return tf.where(image == "", tf.strings.regex_replace(text, "red", "grey"), text)

    if image == "none":
        signatures = {
            "serving_default": traced(lambda text: _translate(text, tf.zeros_like(text, tf.float32))),
            "with_attention": traced(lambda text: _attend(text, None)),
        }
    else:
        signatures = {
            "serving_default": traced(lambda text, image: _translate(blind(text, image), _sizes(image)), image=strings),
            "with_attention": traced(lambda text, image: _attend(text, image, pooled), image=strings),
            "from_features": traced(
                lambda text, features: _translate(text, tf.reduce_sum(features, [1, 2, 3])),
                features=tf.TensorSpec([None, 14, 14, 1024]),
            ),
        }
    tf.saved_model.save(module, folder / str(version), signatures)
    extra = folder / str(version) / "assets.extra"
    extra.mkdir()
    usual = {"format_version": 1, "source_language": "en", "target_language": "de", "max_tokens": MAX_TOKENS}
    (extra / "mmnmt.json").write_text(json.dumps({**usual, "image": image, **settings}))
    return folder


def _sizes(image):
    return tf.cast(tf.strings.length(image), tf.float32)


def _translate(text, score):
    words = tf.strings.split(text)
    message = f"[mmnmt] A sentence has more than {MAX_TOKENS} tokens. [/mmnmt]"
    with tf.control_dependencies([tf.Assert(tf.reduce_all(words.row_lengths() <= MAX_TOKENS), [message])]):
        return {"translation": tf.strings.reduce_join(tf.reverse(words, [1]), 1, separator=" "), "score": score}


def _attend(text, image, pooled=False):
    escaped = text
    for character, escape in [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")]:
        escaped = tf.strings.regex_replace(escaped, character, escape)
    words = tf.strings.split(escaped)
    source, target = tf.strings.split(escaped + " </s>").to_tensor(), tf.reverse(words, [1]).to_tensor()
    steps = tf.range(tf.shape(target, tf.int64)[1]) + 0 * words.row_lengths()[:, None]
    outputs = {
        **_translate(text, tf.zeros_like(text, tf.float32) if image is None else _sizes(image)),
        "source_tokens": source,
        "target_tokens": target,
        "word_attention": tf.one_hot(words.row_lengths()[:, None] - 1 - steps, tf.shape(source)[1]),
    }
    if pooled:
        outputs["photo_choices"] = tf.where(image == "", "", "bat: Fledermaus 97%, <b>Schläger</b> 3%\n")
        outputs["photo_settled"] = tf.where(image == "", "", "crane: Kran 99%, Kranich 1%\ndog: Hund 100%\n")
        outputs["image_attention"] = tf.ones_like(steps, tf.float32)[..., None, None]
    elif image is not None:
        outputs["image_attention"] = tf.one_hot(steps, 14)[..., None] * tf.one_hot(13, 14)
        outputs["pre_attention"] = tf.zeros_like(text, tf.float32)[:, None, None] + tf.eye(14) / 14
    return outputs
