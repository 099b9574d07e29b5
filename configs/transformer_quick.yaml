# A fair model in minutes: transformer_small.yaml with fewer layers, subwords and steps. So short a run needs little dropout.
extends: transformer_small.yaml
text:
  subword_size: 4000
model:
  encoder_layers: 3
  decoder_layers: 2
  dropout: 0.1
train:
  warmup_steps: 100
  decay_steps: 1800
  batch_tokens: 3072
  validate_every: 300
  validation_beam: 5
  average_best: 1
