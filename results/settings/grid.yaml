# Dropout and clipping, one at a time around the starting values. Only validation scores are read.
seeds: [1]
set:
  - data.missing_images=skip
  - model.hidden_size=256
  - model.embedding_size=256
  - train.max_steps=3000
  - train.validate_every=250
rows:
  start: {config: text_only.yaml, set: [model.dropout=0.3, train.clip_norm=5]}
  dropout_0.5: {config: text_only.yaml, set: [model.dropout=0.5, train.clip_norm=5]}
  dropout_0.1: {config: text_only.yaml, set: [model.dropout=0.1, train.clip_norm=5]}
  clip_1: {config: text_only.yaml, set: [model.dropout=0.3, train.clip_norm=1]}
  clip_none: {config: text_only.yaml, set: [model.dropout=0.3, train.clip_norm=null]}
