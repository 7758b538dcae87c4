"""Training detectors with `Trainer`, from a YAML recipe."""
