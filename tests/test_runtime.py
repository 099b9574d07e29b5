import sys
from unittest import mock

import pytest

from mmnmt_tf import runtime


@pytest.mark.parametrize("own_log_level", [False, True])
def test_starting_tensorflow_lets_each_gpus_memory_grow(own_log_level, monkeypatch):
    tf = mock.Mock(**{"config.list_physical_devices.return_value": ["first", "second"]})
    monkeypatch.delitem(sys.modules, "tensorflow")
    monkeypatch.setattr(runtime, "_import_tensorflow", lambda: sys.modules.setdefault("tensorflow", tf))
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    if not own_log_level:
        monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    runtime.start_tensorflow()
    assert tf.config.experimental.set_memory_growth.mock_calls == [mock.call("first", True), mock.call("second", True)]
