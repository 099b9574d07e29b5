seed: 1
data:
  source_language: en
  target_language: fr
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
  extra_data: T5 and replay
  hold_out: null
  source_column: null
  target_column: null
  image_column: null
  encoding: null
  image_dir: null
  missing_images: error
  hide_words: null
text:
  tokenizer: pretrained
  lowercase: false
  caseless_source: false
  rules: 2
  min_count: 1
  max_words: null
  subwords: unigram
  subword_size: 10000
  joint: false
  sampling: null
  literals: false
  hint_articles: true
  gaps: 0.0
  gap_words: null
images:
  weights: imagenet
  normalize: none
model:
  architecture: transformer
  base: google-t5/t5-base
  adapter_rank: 16
  fusion: none
  fusion_normalize: null
  pre_attention: none
  pre_attention_normalize: null
  dropout: 0.0
  embedding_dropout: null
  photo_dropout: 0.0
train:
  init_from: null
  replay: null
  optimizer: adam
  learning_rate: 0.001
  warmup_steps: 20
  decay: linear
  decay_steps: 900
  l2: 0.0
  weight_decay: 0.0
  clip_norm: null
  label_smoothing: 0.0
  batch_size: 32
  batch_tokens: null
  max_steps: null
  patience: 10000
  validate_every: 900
  validation_beam: 1
  average_best: 1
  checkpoint_every: 50
  log_every: 10
  precision: auto
  xla: false
  distribute: none
decode:
  beam: 4
  length_penalty: 1.0
  guidance: 1.0
  prune: 2.5
  int8: true
  meanings: true
  gender: true
  gap_head: true
  split_sentences: true
  shortlist: null
  unknown: keep
  dictionary: null
