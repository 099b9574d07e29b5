"""What runs of format 1 need in order to open and resume today. Reading one never changes it."""

import re


def current_weight_name(name: str) -> str:
    """Format 1 had no layer around the encoder's stack, and none around pre-attention."""
    name = re.sub(r"^(model/)?encoder/", r"\1encoder/stack/", name)
    return re.sub(r"^(model/)?pre_attention/", r"\1visual/pre_attention/", name)
