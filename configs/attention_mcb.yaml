# Table 1: MM attention, MCB 1024.
extends: base.yaml
model:
  fusion: mcb
  fusion_size: 1024
