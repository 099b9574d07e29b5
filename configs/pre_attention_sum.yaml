# Table 1: MM pre-attention, element-wise sum.
extends: base.yaml
model:
  fusion: product
  pre_attention: sum
