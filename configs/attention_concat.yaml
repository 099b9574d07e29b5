# Table 1: MM attention, concatenation.
extends: base.yaml
model:
  fusion: concat
