"""Canonical text, tables, statistics and the tokenizer, without PyTorch. These files go to the Hub too."""
