# Our best recurrent recipe without photos. results/tuned_text_only/README.md gives its scores and the reasons for its settings.
text:
  subwords: bpe
  subword_size: 6000
  joint: true
model:
  cell: gru
  hidden_size: 256
  embedding_size: 256
  conditional: true
  input_feeding: false
  deep_output: true
  scale_embeddings: true
  orthogonal: true
  tie_embeddings: all
  dropout: 0.3
train:
  optimizer: muon
  learning_rate: 3e-3
  warmup_steps: 200
  decay: cosine
  decay_steps: 3632  # 16 epochs of Multi30K
  l2: 0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_size: 128
  validate_every: 454
decode:
  prune: 2.5
