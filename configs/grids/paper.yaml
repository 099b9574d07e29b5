# Both of the paper's tables. `bleu` and `meteor` are its figures, each the mean of two runs.
# A row with a `curve` and `d` is in the second table and in the plot of BLEU against d.
seeds: [1, 2]
rows:
  text_only: {config: text_only.yaml, bleu: 29.24, meteor: 48.32}
  attention_concat: {config: attention_concat.yaml, bleu: 26.12, meteor: 44.14}
  attention_sum: {config: attention_sum.yaml, bleu: 27.48, meteor: 45.79}
  attention_product: {config: attention_product.yaml, bleu: 28.62, meteor: 47.99}
  attention_mcb: {config: attention_mcb.yaml, bleu: 28.48, meteor: 47.57, curve: attention, d: 1024}
  pre_attention_sum: {config: pre_attention_sum.yaml, bleu: 28.57, meteor: 46.40}
  pre_attention_product: {config: pre_attention_product.yaml, bleu: 29.14, meteor: 46.71}
  pre_attention: {config: pre_attention.yaml, bleu: 29.75, meteor: 48.80, curve: pre-attention, d: 4096}
  attention_mcb_512:
    {config: attention_mcb.yaml, set: [model.fusion_size=512], bleu: 27.78, curve: attention, d: 512, main: false}
  attention_mcb_2048:
    {config: attention_mcb.yaml, set: [model.fusion_size=2048], bleu: 28.12, curve: attention, d: 2048, main: false}
  pre_attention_1024:
    {config: pre_attention.yaml, set: [model.pre_attention_size=1024], bleu: 28.71, curve: pre-attention, d: 1024, main: false}
  pre_attention_2048:
    {config: pre_attention.yaml, set: [model.pre_attention_size=2048], bleu: 29.19, curve: pre-attention, d: 2048, main: false}
  pre_attention_8192:
    {config: pre_attention.yaml, set: [model.pre_attention_size=8192], bleu: 29.39, curve: pre-attention, d: 8192, main: false}
  pre_attention_16000:
    {config: pre_attention.yaml, set: [model.pre_attention_size=16000], bleu: 27.98, curve: pre-attention, d: 16000, main: false}
