"""What an operator relies on: logs, metrics, new versions, batching and compressed bodies."""

import asyncio
import gzip
import json
import logging
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import jsonschema
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from starlette.exceptions import HTTPException
from starlette.requests import Request

from mmnmt_tf.serving import intake, turns, versions
from mmnmt_tf.serving.batching import Batcher
from mmnmt_tf.serving.served_model import ServedModel
from mmnmt_tf.serving.server import create_app
from tests.serving.mock_export import write_export

PREDICT = "/v1/models/mmnmt:predict"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("export"), "none")


@pytest.fixture
def client(export):
    return TestClient(create_app(export))


@pytest.fixture
def logged(monkeypatch):
    lines, log = [], logging.getLogger("mmnmt_tf.serving")
    monkeypatch.setattr(
        log, "handlers", [SimpleNamespace(level=0, handle=lambda record: lines.append(record.getMessage()))]
    )
    log.setLevel(logging.INFO)
    yield lines
    log.setLevel(logging.NOTSET)


def test_each_request_is_logged_and_counted_without_its_text(client, logged):
    body = json.dumps({"instances": ["secret dog"]})
    reply = client.post(f"{PREDICT}?secret", content=body)
    assert (client.get("/secret").status_code, client.head("/health").status_code) == (404, 200)
    assert "POST predict status=200 ms=" in logged[0] and logged[0].endswith(f"in={len(body)} out={len(reply.content)}")
    text = client.get("/metrics").text
    samples = {
        (s.name, *s.labels.values()): s.value for each in text_string_to_metric_families(text) for s in each.samples
    }
    assert samples["mmnmt_requests_total", "predict", "200"] == samples["mmnmt_requests_total", "other", "404"] == 1
    assert samples["mmnmt_request_seconds_count", "predict"] == samples[("mmnmt_model_version",)] == 1
    assert len(logged) == 4 and "secret" not in text + str(logged)


def test_requests_and_replies_fit_the_openapi_description(client):
    described = client.get("/openapi.json").json()["paths"]["/v1/models/{model_name}:predict"]["post"]

    def fits(value, part):
        return jsonschema.Draft202012Validator(part["content"]["application/json"]["schema"]).is_valid(value)

    good = [{"instances": [{"text": "a"}]}, {"inputs": ["a"]}]
    for body in [*good, {"instances": [5]}, {"instances": ["a"] * 33}, {"inputs": ["a"], "beam": 1}]:
        reply = client.post(PREDICT, json=body)
        assert fits(body, described["requestBody"]) == (reply.status_code == 200)
        assert fits(reply.json(), described["responses"][str(reply.status_code)])


def test_a_gzip_body_has_the_same_limit(client):
    def post(body, encoding="gzip"):
        return client.post(PREDICT, content=body, headers={"Content-Encoding": encoding})

    body = gzip.compress(b'{"instances": ["a b"]}')
    assert post(body).json()["predictions"][0]["translation"] == "b a"
    huge = gzip.compress(b" " * (intake.MAX_BODY_BYTES + 1), 1)
    assert [reply.status_code for reply in (post(huge), post(body[:-5]), post(body, "br"))] == [413, 400, 415]


def test_a_newer_version_takes_over_under_load_and_a_broken_one_is_ignored(export, tmp_path, logged, monkeypatch):
    monkeypatch.setattr(versions, "POLL_SECONDS", 0.02)
    folder, deadline = shutil.copytree(export, tmp_path / "export"), time.monotonic() + 120
    with TestClient(create_app(folder)) as client, ThreadPoolExecutor(4) as pool:

        def load_until(done):
            while not done():
                replies = pool.map(lambda _: client.post(PREDICT, json={"instances": ["a b"]}), range(4))
                assert {reply.status_code for reply in replies} == {200} and time.monotonic() < deadline

        shutil.copytree(folder / "1", tmp_path / "new")
        whole = (tmp_path / "new/saved_model.pb").read_bytes()
        (tmp_path / "new/saved_model.pb").write_bytes(whole[:100])
        (tmp_path / "new").rename(folder / "2")
        load_until(lambda: any(line.startswith("Ignoring") for line in logged))
        assert client.get("/info").json()["version"] == "1"
        (folder / "2/saved_model.pb").write_bytes(whole)
        load_until(lambda: client.get("/info").json()["version"] == "2")
        assert client.get("/v1/models/mmnmt/versions/1").status_code == 404


@pytest.mark.parametrize("third", ["e f", "a " * 13])
def test_waiting_requests_run_as_one_batch_without_those_that_were_cancelled(export, third):
    model, tasks = ServedModel(export / "1"), []
    batcher = Batcher(SimpleNamespace(submit=tasks.append))
    bodies = [{"instances": ["a b", "c d"]}, {"instances": ["gone"]}, {"inputs": [third]}]
    first, cancelled, last = (batcher.submit(model, json.dumps(body).encode()) for body in bodies)
    cancelled.cancel()
    with mock.patch.object(model, "predict", wraps=model.predict) as calls:
        for task in tasks:
            task()
    assert calls.call_args_list[0].args[1] == {"text": [b"a b", b"c d", third.encode()]}
    assert [row["translation"] for row in json.loads(first.result(0))["predictions"]] == ["b a", "d c"]
    if third == "e f":
        assert json.loads(last.result(0))["outputs"]["translation"] == ["f e"] and calls.call_count == 1
    else:
        assert str(last.exception(0)) == "A sentence has more than 12 tokens."


def test_work_is_cancelled_when_its_client_goes():
    messages, work = iter([{"type": "http.request", "body": b"{}"}, {"type": "http.disconnect"}]), Future()

    async def receive():
        return next(messages)

    with pytest.raises(HTTPException, match="499"):
        asyncio.run(intake.Intake().answer(Request({"type": "http", "headers": []}, receive), lambda body: work))
    assert work.cancelled()


@pytest.mark.parametrize(("text", "takes_turns"), [(b"a dog", False), (b"a long sentence", True)])
def test_a_sentence_that_may_exceed_the_memory_budget_waits_for_its_turn(export, text, takes_turns, monkeypatch):
    model = ServedModel(export / "1")
    model.settings["pieces_in_budget"] = 10
    monkeypatch.setattr(turns, "_TURN", turn := mock.MagicMock())
    model.predict("serving_default", {"text": [b"a", text]})
    assert turn.__enter__.called == takes_turns
