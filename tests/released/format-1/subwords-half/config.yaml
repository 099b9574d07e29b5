seed: 1
data:
  source_language: en
  target_language: de
  train:
    source: ../text.en
    target: ../text.de
    images: null
    features: null
  val:
    source: ../text.en
    target: ../text.de
    images: null
    features: null
  test:
    source: ../text.en
    target: ../text.de
    images: null
    features: null
  image_dir: null
  missing_images: error
  hide_words: null
text:
  lowercase: false
  min_count: 1
  max_words: null
  subwords: bpe
  subword_size: 120
  joint: true
  sampling: null
images:
  weights: imagenet
  normalize: none
model:
  hidden_size: 16
  embedding_size: 16
  cell: gru
  encoder_layers: 2
  layer_norm: false
  orthogonal: true
  input_feeding: false
  conditional: true
  deep_output: true
  scale_embeddings: true
  scorer: additive
  scorer_rank: 128
  fusion: none
  fusion_size: 1024
  fusion_normalize: null
  pre_attention: none
  pre_attention_size: 4096
  pre_attention_normalize: null
  tie_embeddings: all
  output: softmax
  output_samples: 1024
  dropout: 0.1
  embedding_dropout: null
  annotation_dropout: null
  output_dropout: null
  variational_dropout: true
train:
  optimizer: muon
  learning_rate: 0.03
  warmup_steps: 5
  decay: cosine
  decay_steps: 120
  l2: 0.0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_size: 6
  batch_tokens: null
  max_steps: null
  patience: 10000
  validate_every: 30
  validation_beam: 1
  average_best: 2
  checkpoint_every: 500
  log_every: 20
  precision: float32
  xla: false
  distribute: none
decode:
  beam: 3
  length_penalty: 1.0
  shortlist: null
  unknown: keep
  dictionary: null
