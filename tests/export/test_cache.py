from unittest import mock

import pytest

from mmnmt_tf.errors import InputError
from mmnmt_tf.export import cache
from mmnmt_tf.runs.folder import RunFolder

pytestmark = pytest.mark.slow


def test_a_served_run_is_exported_once_by_another_process_that_has_the_plugins(text_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path))
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "from mmnmt_tf.export import writer\n"
        "writer._write = lambda translator, folder, *_: (folder.mkdir(), (folder / 'saved_model.pb').touch())\n"
        "writer._check = lambda folder, requests, expected: None\n"
    )
    for _ in range(2):
        folder = cache.cached_export(RunFolder(text_run), [plugin])
    assert [(path.parent.name, path.read_bytes()) for path in folder.rglob("*.pb")] == [("1", b"")]


@pytest.mark.parametrize(("status", "cause"), [(1, "could not be exported"), (-9, "more memory")])
def test_a_failed_export_is_explained(text_run, status, cause, monkeypatch):
    monkeypatch.setattr(cache.subprocess, "run", lambda *_, **__: mock.Mock(returncode=status))
    with pytest.raises(InputError, match=cause):
        cache.cached_export(RunFolder(text_run))
