# A small row model in about a minute, with no outside data: the corpus is built from scikit-learn's bundled tables.
# Its generators leave their numbers unrounded, which a row model learns to see even on a table it has not met.
# That shows that training works. Four tables are too few for a useful detector.
output: runs/quick
epochs: 3
rows_per_epoch: 8000
corpus:
  folder: corpus/quick
  build_from: sklearn
  generators: [copula, mixture, smote]
  habits: [unrounded]
  rows_per_table: 1000
batches:
  drop_columns: 0.5
  rename_columns: 0.7
model:
  hidden_size: 48
  intermediate_size: 96
  num_attention_heads: 3
  num_datum_layers: 2
  num_row_layers: 1
trainer:
  learning_rate: 2.0e-3
  warmup_steps: 0.05
