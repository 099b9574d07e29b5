# Table 1: MM attention, element-wise product.
extends: base.yaml
model:
  fusion: product
