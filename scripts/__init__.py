"""Entry points: the command line and training."""
