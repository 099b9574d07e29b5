"""What this machine's processor can do."""

from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")


def processor_flags() -> set[str]:
    """Such as `avx2`. Only Linux tells them."""
    lines = _CPU_INFO.read_text(encoding="utf-8").splitlines() if _CPU_INFO.exists() else []
    return set(next((line for line in lines if line.startswith("flags")), "").split())
