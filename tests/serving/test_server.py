import asyncio
import base64
import gzip
import io
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import tensorflow as tf
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.serving import intake
from mmnmt_tf.serving.served_model import _cause
from mmnmt_tf.serving.server import create_app, serve
from tests.serving.mock_export import photo_bytes, write_export

MODEL = "/v1/models/mmnmt"
PREDICT = f"{MODEL}:predict"
PHOTO, OTHER_PHOTO = photo_bytes(), photo_bytes((30, 90), "PNG")


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


def row(**changes):
    return {"instances": [{"text": "a dog", "image": b64(PHOTO), **changes}]}


def features(values):
    return {"signature_name": "from_features", "instances": [{"text": "a dog", "features": values}]}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = write_export(tmp_path_factory.mktemp("export"), version=10)
    for other in ["9", "unfinished"]:
        (folder / other).mkdir()
        (folder / other / "saved_model.pb").touch()
    return folder


@pytest.fixture(scope="module")
def client(export):
    with TestClient(create_app(export)) as client:
        yield client


@pytest.mark.parametrize("url", [PREDICT, f"{MODEL}/versions/10:predict"])
def test_rows(client, url):
    rows = [{"text": "ein süßer Hund", "image": b64(PHOTO)}, {"text": b64(b""), "image": b64(OTHER_PHOTO)}]
    assert client.post(url, json={"instances": rows}).json() == {
        "predictions": [
            {"translation": "Hund süßer ein", "score": len(PHOTO)},
            {"translation": "", "score": len(OTHER_PHOTO)},
        ]
    }


def test_columns_as_curl_sends_them(client):
    wrapped = {"b64": base64.encodebytes(OTHER_PHOTO).decode().replace("=", "")}
    body = json.dumps({"signature_name": "", "inputs": {"text": ["a b", "c"], "image": [b64(PHOTO), wrapped]}})
    reply = client.post(PREDICT, content=body, headers={"Content-Type": "application/x-www-form-urlencoded"})
    assert reply.json() == {"outputs": {"translation": ["b a", "c"], "score": [len(PHOTO), len(OTHER_PHOTO)]}}


def test_features(client):
    maps = np.random.default_rng(0).integers(0, 3, (14, 14, 1024))
    reply = client.post(PREDICT, json=features(maps.tolist()))
    assert reply.json() == {"predictions": [{"translation": "dog a", "score": maps.sum()}]}


def test_attention(client):
    [prediction] = client.post(PREDICT, json={**row(), "signature_name": "with_attention"}).json()["predictions"]
    assert prediction["source_tokens"] == ["a", "dog", "</s>"]
    assert prediction["word_attention"] == [[0, 1, 0], [1, 0, 0]]
    assert np.argwhere(prediction["image_attention"]).tolist() == [[0, 0, 13], [1, 1, 13]]


def test_a_text_only_model_takes_bare_values(tmp_path):
    client, url = TestClient(create_app(write_export(tmp_path, "none"), "plain")), "/v1/models/plain:predict"
    for rows in [["a b"], [{"text": "a b"}], [b64(b"a b")]]:
        assert client.post(url, json={"instances": rows}).json()["predictions"][0]["translation"] == "b a"
    for columns in [["a b"], {"text": ["a b"]}]:
        assert client.post(url, json={"inputs": columns}).json()["outputs"]["translation"] == ["b a"]
    assert "no input 'image'" in client.post(url, json=row()).json()["error"]


def test_an_optional_photo_may_be_left_out(tmp_path):
    client = TestClient(create_app(write_export(tmp_path, "optional")))
    rows = [{"text": "a"}, {"text": "b", "image": b64(PHOTO)}, {"text": "c", "image": ""}]
    predictions = client.post(PREDICT, json={"instances": rows}).json()["predictions"]
    assert [prediction["score"] for prediction in predictions] == [0, len(PHOTO), 0]
    assert client.post(PREDICT, json={"inputs": {"text": ["a"]}}).json()["outputs"]["score"] == [0]


def test_the_pages_review_follows_the_exports_glossary_and_refuses_other_bodies(tmp_path):
    options = {"glossary": {"dog": "Köter"}, "low_score": -0.4}
    with TestClient(create_app(write_export(tmp_path, "none", review=options))) as client:
        pair = {"source": "A dog.", "translation": "Ein Hund.", "score": -0.5}
        assert client.post("/page/review", json=pair).json() == ["term lost: dog", "low confidence"]
        assert "Köter" not in client.get("/info").text
        for body in (b"{", b"\xff", json.dumps(pair | {"source": "a" * 5001}), json.dumps(pair | {"source": "\ud800"})):
            assert client.post("/page/review", content=body).status_code == 400


@pytest.mark.parametrize("url", [MODEL, f"{MODEL}/versions/10"])
def test_status_and_metadata(client, url):
    state = {"version": "10", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert client.get(url).json() == {"model_version_status": [state]}
    reply = client.get(f"{url}/metadata").json()
    assert reply["model_spec"] == {"name": "mmnmt", "signature_name": "", "version": "10"}
    maps = reply["metadata"]["signature_def"]["signature_def"]["from_features"]["inputs"]["features"]
    assert maps["dtype"] == "DT_FLOAT"
    assert [dim["size"] for dim in maps["tensor_shape"]["dim"]] == ["-1", "14", "14", "1024"]


def test_health_and_unknown_routes(client):
    assert client.get("/health").json() == {"status": "ok"}
    for url in ["/v1/models/other", f"{MODEL}/versions/9", f"{MODEL}/versions/x/metadata", "/docs", "/page/none.js"]:
        reply = client.get(url)
        assert (reply.status_code, list(reply.json())) == (404, ["error"])
    assert client.post("/v1/models/other:predict", json=row()).status_code == 404


def huge_photo():
    file = io.BytesIO()
    Image.new("1", (9000, 9000)).save(file, "PNG")
    return file.getvalue()


REFUSALS = {
    "cut JSON": (lambda: b'{"instances": [', 400, "not valid JSON"),
    "no body": (lambda: b"", 400, "not valid JSON"),
    "Latin-1": (lambda: '{"instances": ["süß"]}'.encode("latin-1"), 400, "not valid JSON"),
    "deep JSON": (lambda: b"[" * 200_000, 400, "nested too deeply"),
    "a list": (lambda: [1], 400, "JSON object"),
    "both forms": (lambda: {**row(), "inputs": {}}, 400, "either"),
    "unknown key": (lambda: {**row(), "glossary": {"dog": "Köter"}}, 400, "unknown key 'glossary'"),
    "no rows": (lambda: {"instances": []}, 400, "at least one"),
    "bare text": (lambda: {"instances": ["a dog"]}, 400, "instances[0] must be an object"),
    "signature": (lambda: {**row(), "signature_name": "other"}, 400, "with_attention"),
    "uneven": (lambda: {"inputs": {"text": ["a", "b"], "image": [b64(PHOTO)]}}, 400, "2 for text"),
    "misspelt": (lambda: row(txet="a"), 400, "no input 'txet'"),
    "no text": (lambda: {"instances": [{"image": b64(PHOTO)}]}, 400, "text[0] is missing"),
    "a number": (lambda: row(text=5), 400, "text[0] must be a string"),
    "surrogate": (lambda: row(text="\ud800"), 400, "not valid UTF-8"),
    "many tokens": (lambda: row(text="a " * 13), 400, "A sentence has more than 12 tokens."),
    "its row": (lambda: {"instances": [*row()["instances"], *row(text="a " * 13)["instances"]]}, 400, "is row 1,"),
    "long text": (lambda: row(text="a" * 20_001), 413, "limit is 20,000"),
    "no photo": (lambda: {"instances": [*row()["instances"], {"text": "a"}]}, 400, "image[1] is missing"),
    "a path": (lambda: row(image="dog.jpg"), 400, "b64"),
    "base64": (lambda: row(image={"b64": "ü*"}), 400, "not valid base64"),
    "not a photo": (lambda: row(image=b64(b"\0\1\2")), 400, "image[0]: The photo is not a JPEG"),
    "cut photo": (lambda: row(image=b64(PHOTO[:-40])), 400, "broken"),
    "many pixels": (lambda: row(image=b64(huge_photo())), 400, "80,000,000 pixels"),
    "shape": (lambda: features([[1, 2]]), 400, "(1, 2), but must have shape (14, 14, 1024)"),
    "ragged": (lambda: features([[1, 2], [3]]), 400, "lists of numbers"),
    "NaN": (lambda: features(np.full((14, 14, 1024), np.nan).tolist()), 400, "NaN"),
    "batch": (lambda: {"instances": row()["instances"] * 33}, 413, "limit is 32"),
    "body": (lambda: b" " * (32 * 2**20 + 1), 413, "33,554,432 bytes"),
}


@pytest.mark.parametrize(("make", "status", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_with_its_cause_and_the_server_carries_on(client, make, status, cause):
    body = make()
    reply = client.post(PREDICT, content=body if isinstance(body, bytes) else json.dumps(body))
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    assert "\n" not in reply.json()["error"]
    assert client.post(PREDICT, json=row()).status_code == 200


KEYS = st.sampled_from(["text", "image", "features", "b64"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.just(b64(PHOTO)),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(st.sampled_from(["instances", "inputs"]), VALUES, st.sampled_from(["", "from_features", ["x"]]))
def test_no_json_is_a_server_error(client, form, value, signature):
    assert client.post(PREDICT, json={form: value, "signature_name": signature}).status_code in (200, 400)


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (lambda n: tf.Assert(n < 0, ["[mmnmt] It has", n, "tokens. [/mmnmt]"]), "It has 7 tokens."),
        (lambda n: tf.Assert(n < 0, ["The image is broken."]), "The image is broken."),
        (lambda n: tf.io.decode_png(tf.strings.as_string(n)), "The model could not read its input: Unknown image"),
    ],
)
def test_the_graphs_errors_are_cut_to_their_cause(check, cause):
    @tf.function(autograph=False)
    def checked(number):
        result = check(number)
        return result if tf.is_tensor(result) else number

    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        checked(tf.constant(7))
    assert _cause(caught.value.message).startswith(cause)


def test_concurrent_clients_each_get_their_own_answer(client):
    def ask(number):
        reply = client.post(PREDICT, json=row(text=f"dog {number}" if number % 5 else "a " * 13)).json()
        return reply["predictions"][0]["translation"] if "predictions" in reply else None

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(100))) == [f"{n} dog" if n % 5 else None for n in range(100)]


def test_a_full_queue_refuses_and_a_stalled_upload_gives_its_place_back(client, monkeypatch):
    monkeypatch.setattr(intake, "MAX_PENDING", 1)
    monkeypatch.setattr(intake, "UPLOAD_SECONDS", 0.5)

    async def scenario():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url="http://testserver") as http:
            statuses = []

            async def stalled():
                statuses.append((await http.post(PREDICT, json=row())).status_code)
                yield b"{"
                await asyncio.Event().wait()

            statuses.append((await http.post(PREDICT, content=stalled())).status_code)
            return [*statuses, (await http.post(PREDICT, json=row())).status_code]

    assert asyncio.run(scenario()) == [429, 408, 200]


def test_folders_that_are_not_exports_are_refused(export, tmp_path):
    with pytest.raises(InputError, match="mmnmt export RUN"):
        create_app(tmp_path / "missing")
    with pytest.raises(InputError, match="the folder that holds it"):
        create_app(export / "10")
    with pytest.raises(InputError, match="newer than this mmnmt"):
        create_app(write_export(tmp_path, "none", format_version=2))
    (write_export(tmp_path, "none", version=2) / "2" / "saved_model.pb").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot be loaded"):
        create_app(tmp_path)
    (tmp_path / "2" / "assets.extra" / "mmnmt.json").unlink()
    with pytest.raises(InputError, match="missing or damaged"):
        create_app(tmp_path)


def test_a_busy_port_is_refused(export):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --host or --port"):
        serve(export, "127.0.0.1", taken.getsockname()[1], "mmnmt")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads memory from /proc")
def test_the_benchmark_drives_a_real_server(export, tmp_path):
    files = {
        "data/task1/raw/test_2016_flickr.en.gz": gzip.compress(b"A dog.\nA cat.\n"),
        "data/task1/image_splits/test_2016_flickr.txt": b"dog.jpg\nabsent.jpg\n",
        "images/dog.jpg": PHOTO,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    tool = Path(__file__).parents[2] / "tools" / "serve_benchmark.py"
    command = [sys.executable, tool, export, "--data", tmp_path, "--requests", "40", "--single-requests", "5"]
    report = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout
    assert "clients: 16, requests: 40, failures: 0" in report


def test_a_reply_and_the_photos_to_convert_have_limits(client, monkeypatch):
    monkeypatch.setattr("mmnmt_tf.serving.served_model.MAX_REPLY_VALUES", 1000)
    monkeypatch.setattr("mmnmt_tf.serving.photo_checks.MAX_PIXELS", 64 * 48)
    for request in (row() | {"signature_name": "with_attention"}, row(image=b64(photo_bytes(form="TIFF")))):
        assert client.post(PREDICT, json=request).status_code == 200
        refused = client.post(PREDICT, json=request | {"instances": request["instances"] * 2})
        assert refused.status_code == 413 and ("1,000" in refused.text or "3,072" in refused.text)
