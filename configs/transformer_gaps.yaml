# Trains on from a run of transformer.yaml, which train.init_from names, and gives it a new gate for SigLIP's pooled
# vector. tools/back_translate.py makes more pairs for it.
extends: transformer.yaml
text:
  gaps: 0.7
  gap_words: black blue brown gray green grey orange pink purple red white yellow
images:
  weights: google/siglip-base-patch16-224:pooled
model:
  photo_dropout: 0.1
train:
  decay_steps: 4000
