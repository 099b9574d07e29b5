"""The predict route as OpenAPI describes it. FastAPI cannot infer this, since the route reads its own body."""

from typing import Any

from mmnmt_tf.serving.protocol import MAX_BATCH

_STRING = {"type": "string"}
_BYTES = {"type": "object", "properties": {"b64": _STRING}, "required": ["b64"], "additionalProperties": False}
_INPUTS = {
    "text": {"anyOf": [_STRING, _BYTES], "description": "A raw sentence"},
    "image": {"anyOf": [_BYTES, {"const": ""}], "description": "A photo's file, for a multimodal model"},
    "features": {"type": "array", "description": "For from_features: numbers by row, column and channel"},
}
_OUTPUTS = {"translation": _STRING, "score": {"type": "number"}}
_ERRORS = {
    "400": "Bad input",
    "404": "No such model or version",
    "408": "The body came too slowly",
    "413": "Over a limit that /info lists",
    "415": "Another Content-Encoding than gzip",
    "429": "Too many requests are waiting",
}


def _object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def _request(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    signature = {"enum": ["serving_default", "with_attention", "from_features"]}
    return _object({"signature_name": signature, name: schema}, name) | {"additionalProperties": False}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": MAX_BATCH}


def _columns(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return _object({name: _list(schema) for name, schema in properties.items()}, *required)


def _json(*forms: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"oneOf": list(forms)}}}}


_BY_ROWS = _request("instances", _list({"anyOf": [_object(_INPUTS, "text"), _STRING]}))
_BY_COLUMNS = _request("inputs", {"anyOf": [_columns(_INPUTS, "text"), _list(_STRING)]})
_REPLY = _json(
    _object({"predictions": _list(_object(_OUTPUTS, *_OUTPUTS))}, "predictions"),
    _object({"outputs": _columns(_OUTPUTS, *_OUTPUTS)}, "outputs"),
)
PREDICT = {
    "requestBody": {"required": True, **_json(_BY_ROWS, _BY_COLUMNS)},
    "responses": {"200": {"description": "Translations, in the form of the request", **_REPLY}}
    | {code: {"description": cause, **_json(_object({"error": _STRING}, "error"))} for code, cause in _ERRORS.items()},
}


def path_parameters(path: str) -> list[dict[str, Any]]:
    names = [name for name in ("model_name", "version") if f"{{{name}}}" in path]
    return [{"name": name, "in": "path", "required": True, "schema": _STRING} for name in names]
