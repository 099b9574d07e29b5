"""A Transformer encoder and decoder (Vaswani et al., 2017), with the layer norm before each sublayer."""
