# The table-aware model. This recipe made datumwise-table; its model card describes the corpora.
detector: table
output: runs/table
epochs: 1
rows_per_epoch: 4096000
optimizer: muon
corpus:
  folder: [corpus/field, corpus/rdatasets, corpus/untouched, corpus/train, corpus/published]
  validation_share: 0.12
bags:
  per_generator: 2.5
  per_fabricated: 20
  scripts: 4000
  validation_rows: 64
  weights:
    tabsyn: 7
    tabddpm: 7
    ctgan: 4
    tvae: 4
    fabricator: 1.3
    language_model: 1.2
    cart: 1.1
    synthpop: 1.1
    arf: 0.8
    mixture: 0.8
    bayes: 0.8
    chatbot: 0.8
    copula: 0.7
    in_context: 0.7
    smote: 0.4
    jitter: 0.3
    independent: 0.3
    invented_column: 0
  calibration_tables: [290, 150, 45, 35]
heads:
  steps: 6000
  dropout: 0.3
  weight_decay: 0.15
batches:
  rows: 1024
  tables: 128
  drop_columns: 0.15
model:
  hidden_size: 64
  intermediate_size: 128
  num_attention_heads: 4
  num_datum_layers: 0
  num_row_layers: 2
  max_position_embeddings: 20
  num_priors: 10
  prior_size: 64
  clean_weight: 4
  odds_slope: 0.8
  fabricated_slope: 0.7
  fabricated_weight: 2
  context_dropout: 0.2
  initializer_range: 0.06
trainer:
  learning_rate: 4.0e-3
  lr_scheduler_type: linear
  warmup_steps: 0.01
  weight_decay: 0.4
  adam_beta2: 0.98
