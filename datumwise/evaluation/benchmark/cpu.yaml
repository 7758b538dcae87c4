# The budget for two CPU cores. docs/benchmarks.md explains the keys.
rows: {train: 4000, validation: 160, test: 320, frozen: 320, context: 2000}
same_table_share: 0.3
finetuned_tokens: 128
scratch:
  rows_per_epoch: 1280
  batches: {drop_columns: 0.3, rename_columns: 0.7, rescale_columns: 0.2}
  model: {hidden_size: 64, intermediate_size: 128, num_attention_heads: 2, num_datum_layers: 2, num_row_layers: 2}
  trainer: {learning_rate: 1.5e-3, lr_scheduler_type: linear, warmup_steps: 0.05, adam_beta2: 0.98}
counts:
  rows_per_epoch: 1280
  batches: {drop_columns: 0.3, rename_columns: 0.7, rescale_columns: 0.2}
  trainer: {learning_rate: 3.0e-2, lr_scheduler_type: linear}
frozen:
  rows_per_epoch: 12800
  trainer: {learning_rate: 5.0e-5, lr_scheduler_type: constant, weight_decay: 0.01}
finetuned:
  epochs: 4
  rows_per_epoch: 256
  corpus: {validation_rows: 96}
  batches: {rows: 16, tables: 8}
  trainer: {learning_rate: 5.0e-5, lr_scheduler_type: linear, warmup_steps: 0.1}
table:
  detector: table
  rows_per_epoch: 12800
  optimizer: muon
  bags: {per_generator: 15, validation_rows: 64}
  heads: {steps: 300}
  batches: {rows: 512, tables: 64, drop_columns: 0.15}
  model:
    hidden_size: 64
    intermediate_size: 128
    num_attention_heads: 4
    num_datum_layers: 0
    num_row_layers: 2
    num_priors: 4
    prior_size: 48
    context_dropout: 0.2
    initializer_range: 0.06
  trainer: {learning_rate: 4.0e-3, lr_scheduler_type: linear, warmup_steps: 0.03, weight_decay: 0.4, adam_beta2: 0.98}
