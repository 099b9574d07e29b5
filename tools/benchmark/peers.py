"""The toolkits that the benchmark compares with, each in a virtual environment of its own."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Peer:
    """A toolkit's name in print, and what pip installs for it. Its Python runs NAME_runner.py."""

    title: str
    requirements: tuple[str, ...]
    python: str = sys.executable


PEERS = {
    "opennmt": Peer(
        title="OpenNMT-tf",
        # The extra allows a range of TensorFlow releases, and speed depends on which one it is.
        requirements=("OpenNMT-tf[tensorflow]==2.32.0", "tensorflow==2.12.1", "tensorflow-text==2.12.1"),
        python="python3.11",  # the last that this TensorFlow has a build for
    ),
    "joeynmt": Peer(
        title="JoeyNMT",
        # JoeyNMT imports importlib_metadata without declaring it.
        requirements=("joeynmt==2.3.0", "torch==2.13.0", "importlib_metadata"),
        python="python3.11",  # as it was measured
    ),
    "ctranslate2": Peer(
        title="CTranslate2",
        requirements=("ctranslate2==4.9.6", "sacrebleu"),
    ),
    "transformers": Peer(
        title="transformers",
        requirements=("torch==2.16.0", "transformers==5.27.1", "peft==0.22.0", "pillow", "sacrebleu"),
    ),
}


def ensure_installed(name: str, root: Path) -> Path:
    """Returns the Python of the environment `root / name`, after installing the peer there if need be."""
    peer = PEERS[name]
    environment = root.absolute() / name
    python = environment / "bin" / "python"
    # Written last, so that an interrupted installation or a changed pin is installed again.
    receipt = environment / "installed.txt"
    wanted = "\n".join(peer.requirements) + "\n"
    if python.exists() and receipt.exists() and receipt.read_text() == wanted:
        return python

    print(f"Installing {peer.title} into {environment}", file=sys.stderr)
    subprocess.run([peer.python, "-m", "venv", "--clear", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *peer.requirements], check=True, stdout=sys.stderr)
    receipt.write_text(wanted)
    return python
