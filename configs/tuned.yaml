# The tuned recipe with MCB pre-attention. A pair without a photo trains it too.
extends: tuned_text_only.yaml
data:
  missing_images: mask
images:
  weights: timm/resnet50.a1_in1k
  normalize: rms
model:
  fusion: product
  pre_attention: mcb
  pre_attention_size: 1024
