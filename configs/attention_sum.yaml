# Table 1: MM attention, element-wise sum.
extends: base.yaml
model:
  fusion: sum
