# Table 1: MM pre-attention, element-wise product.
extends: base.yaml
model:
  fusion: product
  pre_attention: product
