# Colour words are hidden in the source, so only the picture can tell them. Follow with `mmnmt probe`.
# The last two rows keep the normalisation from being mistaken for MCB.
seeds: [1]
set: [data.hide_words=colours]
rows:
  text_only: {config: text_only.yaml}
  attention_product: {config: attention_product.yaml}
  pre_attention_product: {config: pre_attention_product.yaml}
  pre_attention: {config: pre_attention.yaml}
  pre_attention_product_normalized: {config: pre_attention_product.yaml, set: [model.pre_attention_normalize=true]}
  pre_attention_unnormalized: {config: pre_attention.yaml, set: [model.pre_attention_normalize=false]}
