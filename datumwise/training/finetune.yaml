# The recipe behind `datumwise finetune`: short and gentle, so that a few tables do not undo what hundreds have taught.
detector: table
start_from: datumwise-table
epochs: 3
rows_per_epoch: 25600
optimizer: muon
corpus:
  validation_share: 0.25
bags:
  per_generator: 6
  validation_rows: 64
heads:
  steps: 100
  learning_rate: 3.0e-4
  weight_decay: 0
batches:
  rows: 512
  tables: 64
  drop_columns: 0.15
trainer:
  learning_rate: 2.0e-4
  lr_scheduler_type: linear
  warmup_steps: 0.05
