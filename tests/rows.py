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
