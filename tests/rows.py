import pytest

TABLE_1 = [
    "text_only",
    "attention_concat",
    "attention_sum",
    "attention_product",
    "attention_mcb",
    "pre_attention_sum",
    "pre_attention_product",
    "pre_attention",
]
TRANSFORMER = "model.architecture=transformer model.encoder_layers=2 model.decoder_layers=2 model.heads=2"


def slow_after(count, cases):
    """Test cases, of which only the first few belong to the quick tests."""
    later = (case if isinstance(case, tuple) else (case,) for case in cases[count:])
    return [*cases[:count], *(pytest.param(*case, marks=pytest.mark.slow) for case in later)]
