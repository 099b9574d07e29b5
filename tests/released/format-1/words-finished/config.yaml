seed: 1
data:
  source_language: en
  target_language: de
  train:
    source: ../text.en
    target: ../text.de
    images: null
    features: ../maps.npy
  val:
    source: ../text.en
    target: ../text.de
    images: null
    features: ../maps.npy
  test:
    source: ../text.en
    target: ../text.de
    images: null
    features: ../maps.npy
  image_dir: null
  missing_images: error
  hide_words: null
text:
  lowercase: true
  min_count: 1
  max_words: null
  subwords: none
  subword_size: 10000
  joint: false
  sampling: null
images:
  weights: imagenet
  normalize: none
model:
  hidden_size: 6
  embedding_size: 8
  cell: lstm
  encoder_layers: 1
  layer_norm: false
  orthogonal: false
  input_feeding: true
  conditional: false
  deep_output: false
  scale_embeddings: false
  scorer: additive
  scorer_rank: 128
  fusion: product
  fusion_size: 1024
  fusion_normalize: null
  pre_attention: mcb
  pre_attention_size: 16
  pre_attention_normalize: null
  tie_embeddings: none
  output: softmax
  output_samples: 1024
  dropout: 0.1
  embedding_dropout: null
  annotation_dropout: null
  output_dropout: null
  variational_dropout: false
train:
  optimizer: adam
  learning_rate: 0.02
  warmup_steps: 0
  decay: none
  decay_steps: null
  l2: 1.0e-05
  weight_decay: 0.0
  clip_norm: 5.0
  label_smoothing: 0.0
  batch_size: 6
  batch_tokens: null
  max_steps: 120
  patience: 10000
  validate_every: 30
  validation_beam: 1
  average_best: 1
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
