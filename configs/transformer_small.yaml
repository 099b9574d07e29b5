# The field's small text-only baseline (Wu et al., 2021), on lower-cased tokens. Muon trains it for half as long.
text:
  subwords: bpe
  subword_size: 6000
  joint: true
model:
  architecture: transformer
  hidden_size: 128
  embedding_size: 128
  encoder_layers: 4
  decoder_layers: 4
  feed_forward_size: 256
  scale_embeddings: true
  tie_embeddings: all
  dropout: 0.3
train:
  optimizer: muon
  learning_rate: 5e-3
  warmup_steps: 200
  decay: cosine
  decay_steps: 7000
  l2: 0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_tokens: 4096
  validate_every: 500
  average_best: 3
  precision: auto
decode:
  beam: 5
  prune: 2.5
  length_penalty: 1.5
