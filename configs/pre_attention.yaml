# Table 1: MM pre-attention, MCB 4096. The paper's best.
extends: base.yaml
model:
  fusion: product
  pre_attention: mcb
  pre_attention_size: 4096
