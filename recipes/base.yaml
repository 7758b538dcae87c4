# Pretraining on real tables alone. This recipe made datumwise-base.
detector: base
output: runs/base
epochs: 5
rows_per_epoch: 307200
patience: 5
optimizer: muon
corpus:
  folder: corpus
  validation_share: 0.05
batches:
  rows: 768
  tables: 8
  drop_columns: 0.3
  rename_columns: 0.5
model:
  hidden_size: 192
  intermediate_size: 256
  num_datum_layers: 1
  num_row_layers: 2
  initializer_range: 0.04
  head_gain: 16
trainer:
  learning_rate: 2.0e-3
  lr_scheduler_type: linear
  warmup_steps: 0.03
  weight_decay: 0.05
  adam_beta2: 0.98
