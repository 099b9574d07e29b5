"""Reviews a translation for the page."""

import json

from pydantic import BaseModel, Field, ValidationError

from mmnmt_tf.errors import InputError
from mmnmt_tf.serving.served_model import MAX_TEXT_BYTES, ServedModel
from mmnmt_tf.text.review import review
from mmnmt_tf.text.sentences import MAX_CHARACTERS


class _Pair(BaseModel):
    source: str = Field(max_length=MAX_CHARACTERS)
    translation: str = Field(max_length=MAX_TEXT_BYTES)
    score: float


def notes_for(model: ServedModel, body: bytes) -> bytes:
    """A JSON list."""
    try:
        pair = _Pair.model_validate_json(body)
    except ValidationError:
        raise InputError("Send a JSON object with a caption's source, translation and score.") from None
    languages = model.settings["source_language"], model.settings["target_language"]
    (notes,) = review([pair.source], [pair.translation], languages, scores=[pair.score], **model.review_options)
    return json.dumps(notes).encode()
