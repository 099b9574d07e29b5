# The first half of the shipped model's recipe. Each photo is optional, and fills the gaps (___) in its caption.
extends: transformer_text_only.yaml
data:
  missing_images: mask
text:
  gaps: 0.5
images:
  weights: google/siglip-base-patch16-224
model:
  fusion: gate
  photo_dropout: 0.25
