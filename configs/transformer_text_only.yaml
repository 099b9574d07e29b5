# transformer.yaml without its photos.
text:
  tokenizer: lossless
  lowercase: false
  caseless_source: true
  literals: true
  subwords: bpe
  subword_size: 6000
  joint: true
model:
  architecture: transformer
  hidden_size: 256
  embedding_size: 256
  encoder_layers: 4
  decoder_layers: 2
  feed_forward_size: 512
  scale_embeddings: true
  tie_embeddings: all
  dropout: 0.3
train:
  optimizer: muon
  learning_rate: 3e-3
  warmup_steps: 200
  decay: cosine
  decay_steps: 3200
  l2: 0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_tokens: 4096
  validate_every: 400
  precision: auto
decode:
  beam: 5
  prune: 2.5
  split_sentences: true
