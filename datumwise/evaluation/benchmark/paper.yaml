# The paper's sizes and settings: every row, the full model, and epochs that pass over all training rows.
rows: {context: 2000}
scratch:
  batches: {rows: 64, tables: 32}
  trainer: {learning_rate: 1.0e-5, lr_scheduler_type: constant, weight_decay: 0.0, max_grad_norm: 0.0}
counts:
  trainer: {learning_rate: 1.0e-2, lr_scheduler_type: linear}
frozen:
  batches: {rows: 64, tables: 32}
  trainer: {learning_rate: 5.0e-5, lr_scheduler_type: constant, weight_decay: 0.01}
finetuned:
  batches: {rows: 32, tables: 16}
  trainer: {learning_rate: 2.0e-5, lr_scheduler_type: linear, warmup_steps: 0.03}
table:
  detector: table
  optimizer: muon
  bags: {per_generator: 200, validation_rows: 64}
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
