extends: tuned_text_only.yaml
data:
  train: {source: text.en, target: text.de}
  val: {source: text.en, target: text.de}
  test: {source: text.en, target: text.de}
text: {subword_size: 120, lowercase: false}
model: {hidden_size: 16, embedding_size: 16, encoder_layers: 2, dropout: 0.1, variational_dropout: true}
train:
  learning_rate: 3e-2
  warmup_steps: 5
  decay_steps: 120
  batch_size: 6
  validate_every: 30
  log_every: 20
  average_best: 2
  xla: false
decode: {beam: 3}
