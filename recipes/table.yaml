# The table-aware model. This recipe made datumwise-table; its model card describes the corpora.
detector: table
output: runs/table
epochs: 1
rows_per_epoch: 2304000
optimizer: muon
corpus:
  folder: [corpus/untouched, corpus/rdatasets, corpus/train, corpus/more, corpus/large]
  validation_share: 0.15
  siblings:
    - ["nasa_jm1", "nasa_kc1", "nasa_mc1", "nasa_pc4"]
    - ["*_ck"]
    - ["mlb_goose_eggs", "openintro__mlb*"]
bags:
  per_generator: 3.5
  validation_rows: 64
  weights:
    tabsyn: 5
    tabddpm: 5
    ctgan: 3
    tvae: 3
    autoregressive: 1.7
    mixture: 1.2
    cart: 1.2
    arf: 1.2
    smote: 0.6
    independent: 0.5
    jitter: 0.5
    invented_column: 0.3
  calibration_tables: [36, 62]
heads:
  steps: 5000
batches:
  rows: 512
  tables: 64
  drop_columns: 0.15
model:
  hidden_size: 64
  intermediate_size: 128
  num_attention_heads: 4
  num_datum_layers: 0
  num_row_layers: 2
  max_position_embeddings: 20
  num_priors: 8
  prior_size: 48
  context_dropout: 0.2
  initializer_range: 0.06
trainer:
  learning_rate: 4.0e-3
  lr_scheduler_type: linear
  warmup_steps: 0.01
  weight_decay: 0.4
  adam_beta2: 0.98
