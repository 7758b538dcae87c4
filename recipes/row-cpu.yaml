# The paper's model on a CPU budget. This recipe made datumwise-row.
output: runs/row-cpu
epochs: 8
rows_per_epoch: 40000
patience: 4
corpus:
  folder: corpus
  validation_share: 0.15
  validation_rows: 6000
  siblings:
    - ["nasa_jm1", "nasa_kc1", "nasa_mc1", "nasa_pc4"]
    - ["*_ck"]
batches:
  rows: 64
  tables: 8
  drop_columns: 0.3
  rename_columns: 0.7
  rescale_columns: 0.2
trainer:
  learning_rate: 5.0e-4
  lr_scheduler_type: linear
  warmup_steps: 0.03
  weight_decay: 0.05
  adam_beta2: 0.98
