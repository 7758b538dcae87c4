# Pretraining on real tables alone. This recipe made datumwise-base.
detector: base
output: runs/base
epochs: 6
rows_per_epoch: 2000000
patience: 6
optimizer: muon
corpus:
  folder: corpus
  validation_share: 0.05
  siblings:
    - ["nasa_jm1", "nasa_kc1", "nasa_mc1", "nasa_pc4"]
    - ["*_ck"]
    - ["nycflights13__*"]
batches:
  rows: 3072
  tables: 32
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
  dataloader_num_workers: 4
