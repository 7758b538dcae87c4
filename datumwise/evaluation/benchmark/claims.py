"""The paper's claims, each judged by an interval over the test tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

from .entries import Entry
from .plan import SHIFT

# claim, what is measured on each table, its values, and the range in which the claim puts their mean
Test = tuple[str, str, pd.Series, tuple[float, float]]

_POSITIVE, _NEAR_CHANCE, _UNCHANGED = (0, np.inf), (-0.05, 0.05), (-0.005, 0.005)


def judge_claims(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    claims = []
    for (protocol, track), own in groupby(entries, lambda entry: (entry.protocol, entry.track)):
        for claim, measure, values, promised in _tests({entry.detector.label: entry for entry in own}, protocol):
            if values.count() > 1:
                line = {"claim": claim, "protocol": protocol, "track": track, "measure": measure}
                claims.append(line | judge(values.dropna().to_numpy(), promised))
    return claims


def judge(values: np.ndarray, promised: tuple[float, float]) -> dict[str, Any]:
    """A claim held if Student's 95% interval lies inside the promised range, and failed if it lies outside."""
    mean, margin = values.mean(), t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    low, high = float(mean - margin), float(mean + margin)
    held, failed = promised[0] < low and high < promised[1], high < promised[0] or promised[1] < low
    finding = "held" if held else "failed" if failed else "undecided"
    return {"tables": len(values), "mean": float(mean), "low": low, "high": high, "finding": finding}


def _tests(entries: dict[str, Entry], protocol: str) -> Iterator[Test]:
    pairs = [("Datum-wise beats Flat Text", "Datum-wise", "Flat Text")]
    pairs += [("Adaptation helps", label, label.partition(" + DA")[0]) for label in entries if " + DA" in label]
    for claim, better, worse in pairs:
        if protocol == SHIFT and {better, worse} <= entries.keys():
            first, second = entries[better], entries[worse]
            seeds = set(first.scores.seed) & set(second.scores.seed)
            gains = first.by_table(seeds=seeds) - second.by_table(seeds=seeds)
            yield claim, f"{better} minus {worse}" + f", {len(seeds)} seeds" * (len(seeds) > 1), gains, _POSITIVE
    for label, entry in entries.items():
        if protocol == SHIFT and entry.detector.section == "frozen":
            yield "Frozen encoders are near chance", f"{label} minus 0.5", entry.by_table() - 0.5, _NEAR_CHANCE
    shuffles = {"Flat Text": ("hurt", _POSITIVE), "Datum-wise": ("do not hurt", _UNCHANGED)}
    for label, (verb, promised) in shuffles.items():
        if label in entries:
            losses = entries[label].by_table() - entries[label].by_table("shuffled_logit")
            yield f"Shuffled columns {verb} {label}", "As trained minus shuffled", losses, promised
