# The recipe of the presets: an adapter for T5. docs/presets.md adds the replay pairs and gives each preset's settings.
text:
  tokenizer: pretrained
  subwords: unigram
  lowercase: false
model:
  architecture: transformer
  base: google-t5/t5-small
  adapter_rank: 32
  dropout: 0
train:
  learning_rate: 1e-3
  warmup_steps: 20
  decay: linear
  decay_steps: 1000
  l2: 0
  clip_norm: null
  batch_size: 32
  validate_every: 1000
  checkpoint_every: 50
  log_every: 10
  precision: auto
  xla: false
decode:
  beam: 4
  prune: 2.5
  int8: true
  split_sentences: true
  meanings: true
