"""The released checkpoints, a folder each."""
