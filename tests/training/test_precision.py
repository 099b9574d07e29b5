import keras
import pytest
import tensorflow as tf

from mmnmt_tf import InputError
from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.fast import processor
from mmnmt_tf.training.optimizers import HalfPrecisionMuon, make_optimizer
from mmnmt_tf.training.precision import choose_precision


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def pretend(flags=None, gpus=()):
        monkeypatch.setattr(processor, "_CPU_INFO", tmp_path / "cpuinfo")
        if flags:
            (tmp_path / "cpuinfo").write_text(f"model name\t: A processor\nflags\t\t: fpu {flags}\n")
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: list(gpus))
        monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": gpu})

    return pretend


@pytest.mark.parametrize(
    ("flags", "gpus", "wanted"),
    [
        ("avx2 avx512f avx512_bf16", [], "bfloat16"),
        ("avx2 avx512f avx512_vnni", [], "float32"),
        (None, [], "float32"),
        ("avx2", [(8, 6)], "bfloat16"),
        ("avx512_bf16", [(8, 6), (7, 5)], "float32"),
    ],
)
def test_auto_is_bfloat16_only_where_every_training_device_has_it(machine, flags, gpus, wanted):
    machine(flags, gpus)
    assert choose_precision("auto") == wanted


def test_an_adapter_trains_in_int8_only_where_that_is_quick(machine):
    machine("sse4_2")
    assert choose_precision("auto", is_adapter=True) == "float32"
    with pytest.raises(InputError, match="AVX2"):
        choose_precision("int8", is_adapter=True)
    machine("avx2", gpus=[(7, 5)])
    assert choose_precision("auto", is_adapter=True) == "float32"


def test_muon_emulates_no_bfloat16_unless_it_is_told_to(machine):
    machine("avx2")
    assert type(make_optimizer(TrainConfig(optimizer="muon", precision="auto"))) is keras.optimizers.Muon
    assert type(make_optimizer(TrainConfig(optimizer="muon", precision="bfloat16"))) is HalfPrecisionMuon
