"""The presets by name. Each is a run folder in this package."""

from pathlib import Path

PRESETS = {path.parent.name: path.parent for path in sorted(Path(__file__).parent.glob("*/run.json"))}
