# The shipped recipe at half its width, from scratch, on the pairs that have a photo. Each row changes one thing.
seeds: [1]
set:
  - data.missing_images=skip
  - model.hidden_size=128
  - model.embedding_size=128
  - model.feed_forward_size=256
  - model.dropout=0.1  # with 0.3, so short a run is far from its best
  - model.photo_dropout=0
  - train.learning_rate=5e-3
  - train.warmup_steps=100
  - train.decay_steps=800
  - train.validate_every=800
  - train.precision=float32
rows:
  reference: {config: transformer_gaps.yaml}
  no_gaps: {config: transformer_gaps.yaml, set: [text.gaps=0, text.gap_words=null]}
  resnet_grid: {config: transformer_gaps.yaml, set: [images.weights=timm/resnet50.a1_in1k]}
  product: {config: transformer_gaps.yaml, set: [model.fusion=product, images.normalize=rms]}
  mcb: {config: transformer_gaps.yaml, set: [model.fusion=mcb, model.scale_fusion=true, images.normalize=rms]}
  siglip_grid: {config: transformer_gaps.yaml, set: [images.weights=google/siglip-base-patch16-224]}
  text_only: {config: transformer_text_only.yaml}
  task2: {config: task2.yaml}
