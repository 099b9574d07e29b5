seed: 1
data:
  source_language: en
  target_language: de
  train:
    source: null
    target: null
    images: null
    features: null
    table: null
    weight: 1.0
  val:
    source: null
    target: null
    images: null
    features: null
    table: null
    weight: 1.0
  test:
    source: null
    target: null
    images: null
    features: null
    table: null
    weight: 1.0
  extra_data: task 2
  hold_out: null
  source_column: null
  target_column: null
  image_column: null
  image_dir: null
  missing_images: mask
  hide_words: null
text:
  tokenizer: lossless
  lowercase: false
  caseless_source: true
  rules: 2
  min_count: 1
  max_words: null
  subwords: bpe
  subword_size: 6000
  joint: true
  sampling: null
  literals: true
  gaps: 0.7
  gap_words: black blue brown gray green grey orange pink purple red white yellow
images:
  weights: google/siglip-base-patch16-224:pooled
  normalize: none
model:
  architecture: transformer
  hidden_size: 256
  embedding_size: 256
  cell: lstm
  encoder_layers: 4
  decoder_layers: 2
  heads: 4
  feed_forward_size: 512
  layer_norm: false
  orthogonal: false
  input_feeding: true
  conditional: false
  deep_output: false
  scale_embeddings: true
  scorer: additive
  scorer_rank: 128
  fusion: gate
  fusion_size: 1024
  fusion_normalize: null
  scale_fusion: false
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
  photo_dropout: 0.1
  variational_dropout: false
train:
  init_from: null
  optimizer: muon
  learning_rate: 0.003
  warmup_steps: 200
  decay: cosine
  decay_steps: 4000
  l2: 0.0
  weight_decay: 0.1
  clip_norm: null
  label_smoothing: 0.1
  batch_size: 32
  batch_tokens: 4096
  max_steps: null
  patience: 10000
  validate_every: 400
  validation_beam: 1
  average_best: 1
  checkpoint_every: 500
  log_every: 50
  precision: auto
  xla: true
  distribute: none
decode:
  beam: 5
  length_penalty: 1.0
  guidance: 1.0
  prune: 2.5
  split_sentences: true
  shortlist: null
  unknown: keep
  dictionary: null
