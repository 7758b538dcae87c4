"""The config, the model and the pipeline. `export` copies these files into Hub repositories, side by side."""
