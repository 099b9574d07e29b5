extends: pre_attention.yaml
data:
  train: {source: text.en, target: text.de, features: maps.npy}
  val: {source: text.en, target: text.de, features: maps.npy}
  test: {source: text.en, target: text.de, features: maps.npy}
model: {hidden_size: 6, embedding_size: 8, pre_attention_size: 16, dropout: 0.1}
train: {learning_rate: 2e-2, batch_size: 6, max_steps: 120, validate_every: 30, log_every: 20, xla: false}
decode: {beam: 3}
