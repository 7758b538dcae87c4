"""Labelled rows for training: folders of real and generated tables, their tracks and their folds."""
