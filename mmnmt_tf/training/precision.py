"""What `train.precision=auto` means on this machine."""

from pathlib import Path

import tensorflow as tf

_CPU_INFO = Path("/proc/cpuinfo")
_BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}
_FIRST_GPU_WITH_BFLOAT16 = (8, 0)  # NVIDIA's compute capability


def choose_precision(setting: str) -> str:
    """bfloat16 only where the hardware multiplies it. Elsewhere it is emulated, which is far slower than float32."""
    if setting != "auto":
        return setting
    return "bfloat16" if _has_bfloat16() else "float32"


def _has_bfloat16() -> bool:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(each.get("compute_capability", (0, 0)) >= _FIRST_GPU_WITH_BFLOAT16 for each in details)
    return _CPU_INFO.exists() and not _BFLOAT16_FLAGS.isdisjoint(_CPU_INFO.read_text(encoding="utf-8").split())
