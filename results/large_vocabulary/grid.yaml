# The tuned network on whole words, for two epochs with Adam and the paper's batches.
seeds: [1]
set:
  - text.subwords=none
  - text.joint=false
  - model.tie_embeddings=target
  - train.optimizer=adam
  - train.learning_rate=2e-3
  - train.label_smoothing=0
  - train.batch_size=32
  - train.decay_steps=1814
  - train.validate_every=1814
rows:
  softmax: {config: tuned_text_only.yaml}
  sampled: {config: tuned_text_only.yaml, set: [model.output=sampled]}
  nce: {config: tuned_text_only.yaml, set: [model.output=nce]}
  hierarchical: {config: tuned_text_only.yaml, set: [model.output=hierarchical]}
  shortlist: {config: tuned_text_only.yaml, set: [decode.shortlist=1000]}
