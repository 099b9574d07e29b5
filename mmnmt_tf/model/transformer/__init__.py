"""A Transformer encoder and decoder (Vaswani et al., 2017), with a norm before each sublayer."""
