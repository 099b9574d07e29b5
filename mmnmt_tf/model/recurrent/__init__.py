"""The paper's recurrent encoder and decoder."""
