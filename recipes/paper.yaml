# The paper's settings: Adam at a fixed 1e-5, gradient reversal on the cosine schedule, and one of three folds.
# It states no batch size or number of epochs. Build the corpus with `datumwise corpus paper`.
output: runs/paper-fold-0
epochs: 10
patience: 3
corpus:
  folder: corpus/paper
  fold: 0
batches:
  rows: 64
  tables: 32
adaptation:
  schedule: cosine
trainer:
  learning_rate: 1.0e-5
  lr_scheduler_type: constant
  weight_decay: 0.0  # AdamW without decay is Adam
  max_grad_norm: 0.0
