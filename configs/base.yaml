# What all rows of the paper's Table 1 share. docs/paper.md gives the source of each value.
model:
  hidden_size: 512
  embedding_size: 512
  scale_embeddings: true
  scale_fusion: true
  dropout: 0.3
images:
  weights: imagenet
train:
  optimizer: adam
  learning_rate: 7e-4
  l2: 1e-5
  batch_size: 32
  clip_norm: 5
  patience: 10000
decode:
  beam: 12
