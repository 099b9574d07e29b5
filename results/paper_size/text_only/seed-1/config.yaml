seed: 1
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
  missing_images: skip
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
  weights: timm/resnet50.a1_in1k
  normalize: none
model:
  hidden_size: 512
  embedding_size: 512
  cell: lstm
  encoder_layers: 1
  layer_norm: false
  orthogonal: false
  input_feeding: true
  conditional: false
  deep_output: false
  scale_embeddings: true
  scorer: additive
  scorer_rank: 128
  fusion: none
  fusion_size: 1024
  fusion_normalize: null
  scale_fusion: true
  pre_attention: none
  pre_attention_size: 4096
  pre_attention_normalize: null
  tie_embeddings: none
  output: softmax
  output_samples: 1024
  dropout: 0.3
  embedding_dropout: null
  annotation_dropout: null
  output_dropout: null
  variational_dropout: false
train:
  optimizer: adam
  learning_rate: 0.0007
  warmup_steps: 0
  decay: none
  decay_steps: null
  l2: 1.0e-05
  weight_decay: 0.0
  clip_norm: 5.0
  label_smoothing: 0.0
  batch_size: 32
  batch_tokens: null
  max_steps: null
  patience: 584
  validate_every: 146
  validation_beam: 1
  average_best: 4
  checkpoint_every: 500
  log_every: 50
  precision: float32
  xla: true
  distribute: none
decode:
  beam: 12
  length_penalty: 1.0
  shortlist: null
  unknown: keep
  dictionary: null
