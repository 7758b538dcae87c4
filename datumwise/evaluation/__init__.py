"""Measuring detectors: baselines, the paper's benchmark, error rates, ablations and speed."""
