# Needs the pairs of: python tools/back_translate.py runs/ablation/text_only/seed-1 --out runs/ablation/pairs
extends: transformer_gaps.yaml
data:
  extra_data: task 2
  train:
    - weight: 3
    - source: ../../runs/ablation/pairs/from_en.en
      target: ../../runs/ablation/pairs/from_en.de
      images: ../../runs/ablation/pairs/from_en.txt
