"""The paper's benchmark: every detector on the same folds, with the same Trainer and metrics."""
