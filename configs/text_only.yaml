# Table 1: monomodal text.
extends: base.yaml
model:
  fusion: none
