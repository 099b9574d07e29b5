"""What `train.precision=auto` means on this machine."""

import tensorflow as tf

from mmnmt_tf.errors import InputError
from mmnmt_tf.fast.int8_kernel import int8_is_quick
from mmnmt_tf.fast.processor import processor_flags

_BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}
_FIRST_GPU_WITH_BFLOAT16 = (8, 0)  # NVIDIA's compute capability


def choose_precision(setting: str, is_adapter: bool = False) -> str:
    """bfloat16 only where the hardware multiplies it. Elsewhere it is emulated, which is far slower than float32."""
    if setting == "int8" and not int8_is_quick():
        raise InputError("train.precision=int8 needs Linux, a processor with AVX2, and no GPU. Set it to auto.")
    if setting != "auto":
        return setting
    if _has_bfloat16():
        return "bfloat16"
    return "int8" if is_adapter and int8_is_quick() else "float32"


def _has_bfloat16() -> bool:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(each.get("compute_capability", (0, 0)) >= _FIRST_GPU_WITH_BFLOAT16 for each in details)
    return not _BFLOAT16_FLAGS.isdisjoint(processor_flags())
