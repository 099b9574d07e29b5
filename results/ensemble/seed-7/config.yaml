seed: 7
data:
  source_language: en
  target_language: de
  train:
    source: null
    target: null
    images: null
    features: null
  val:
    source: null
    target: null
    images: null
    features: null
  test:
    source: null
    target: null
    images: null
    features: null
  image_dir: null
  missing_images: error
  hide_words: null
text:
  lowercase: true
  min_count: 1
  max_words: null
  subwords: bpe
  subword_size: 6000
  joint: true
  sampling: null
images:
  weights: imagenet
  normalize: none
model:
  hidden_size: 256
  embedding_size: 256
  cell: gru
  encoder_layers: 1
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
  dropout: 0.3
  embedding_dropout: null
  annotation_dropout: null
  output_dropout: null
  variational_dropout: false
train:
  optimizer: muon
  learning_rate: 0.003
  warmup_steps: 200
  decay: cosine
  decay_steps: 2724
  l2: 0.0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_size: 128
  batch_tokens: null
  max_steps: null
  patience: 10000
  validate_every: 454
  validation_beam: 1
  average_best: 1
  checkpoint_every: 500
  log_every: 50
  precision: bfloat16
  xla: true
  distribute: none
decode:
  beam: 12
  length_penalty: 1.0
  shortlist: null
  unknown: keep
  dictionary: null
