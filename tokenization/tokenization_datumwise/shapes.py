"""The shape of one column as a whole: its roughness at every scale, its tails, its spike and its rare values.

A fitted density is smoother than real data, and a resampled one is rougher than chance by one factor at every scale.
"""

from collections import defaultdict

import numpy as np

from .canonical import MISSING
from .margins import Margin

_SCALES = (1, 2, 4, 8, 16, 32, 64)
_NAMES = (
    *(f"{kind}_roughness_{scale}" for scale in _SCALES for kind in ("usual", "extreme")),
    *(f"{side}_{name}" for side in ("low", "high") for name in ("outliers", "tail", "shoulder", "tail_ties")),
    *("valley", "valley_emptiness", "strays", "strays_by_heaps"),
    *("spike", "smear_near", "smear_far", "smear_behind", "spike_is_zero", "spike_neighbours"),
    *(f"{kind}_of_{step}" for step in (2, 5, 10, 100) for kind in ("multiples", "multiples_evidence")),
    *("sparse_cells", "sparse_ties", "sparse_triples", "usual_dispersion", "chance_holes", "clumped_holes"),
    *("rarest_count", "median_count", "entropy", "first_to_second", "rare_values", "missing_rows"),
)


def describe_shape(margin: Margin) -> dict[str, float]:
    """The same names for every column, with 0 where one does not apply."""
    found: dict[str, float] = defaultdict(float, _frequencies(margin))
    if len(np.unique(margin.sorted)) > 4:
        # Each value stands for an interval. Spreading its cells over that lets one null hold for any precision.
        steps = np.maximum(
            margin.unit, 10.0 ** (np.floor(np.log10(np.abs(margin.sorted) + 1e-99)) + 1 - margin.usual_digits)
        )
        steps = np.maximum(steps, np.diff(margin.sorted).min())
        spread = np.sort(margin.cells + np.repeat(steps, margin.sorted_counts) * (chance(len(margin.cells)) - 0.5))
        found |= (
            _roughness(spread) | _tails(margin, spread) | _spike(margin) | _multiples(margin) | _ties(margin, steps)
        )
        found |= _valleys(margin)
    return {name: found[name] for name in _NAMES}


def chance(*shape: int) -> np.ndarray:
    """Uniform numbers that are the same in every call and, by NumPy's promise for `RandomState`, in every version."""
    return np.random.RandomState(0).random_sample(shape)


def _roughness(x: np.ndarray) -> dict[str, float]:
    """How the width of `scale` cells bends along the column. About 0 for independent draws from a smooth density."""
    found = {}
    for scale in _SCALES:
        if len(x) >= 8 * scale:
            widths = np.log(x[scale:] - x[:-scale] + 1e-15 * (x[-1] - x[0]))
            bends = np.abs(widths[2 * scale :] - 2 * widths[scale:-scale] + widths[: -2 * scale])
            bends /= (6 * (1 / scale + 0.5 / scale**2 + 0.145 / scale**3)) ** 0.5
            usual, extreme = np.partition(bends, places := [len(bends) // 2, len(bends) * 19 // 20])[places]
            weight = 1 if len(x) >= 32 * scale else 0.5  # few widths make a noisy figure
            found[f"usual_roughness_{scale}"] = weight * np.arcsinh(4 * np.log(usual / 0.6745 + 0.01))
            found[f"extreme_roughness_{scale}"] = weight * np.arcsinh(4 * np.log(extreme / 1.96 + 0.01))
    return found


def _tails(margin: Margin, spread: np.ndarray) -> dict[str, float]:
    found, n = {}, len(spread)
    marks = [0, max(2, n // 200), max(4, n // 30), max(6, n // 6), max(8, n // 2)]
    for side, way in ("low", 1), ("high", -1):
        reaches = np.log(np.abs(np.diff(spread[::way].take(marks, mode="clip"))) + 1e-12 * np.ptp(spread))
        for name, ratio in zip(("outliers", "tail", "shoulder"), -np.diff(reaches), strict=True):
            found[f"{side}_{name}"] = np.arcsinh(ratio)
        found[f"{side}_tail_ties"] = np.log(margin.sorted_counts[::way][1:13].mean())
    return found


def _valleys(margin: Margin) -> dict[str, float]:
    """Between real clusters and heaps there is nothing. A generator drops a few values there."""
    counts, edge = margin.sorted_counts, len(margin.cells) // 50
    inner = margin.cells[edge : len(margin.cells) - edge]
    beside = np.maximum(np.roll(counts, 1), np.roll(counts, -1))
    strays = (counts <= 2)[1:-1] * np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])[
        1:-1
    ]
    found = {
        "strays": np.log1p((strays >= 20).sum()),
        "strays_by_heaps": np.log1p(((counts <= 2) & (beside >= 20)).sum()),
    }
    if len(inner) > 20 and np.ptp(inner):
        spans = inner[10:] - inner[:-10]
        found["valley"] = np.log(spans.max() / np.ptp(inner))
        found["valley_emptiness"] = np.diff(inner[spans.argmax() :][:11]).max() / spans.max()
    return found


def _spike(margin: Margin) -> dict[str, float]:
    """The commonest number, such as a zero for "none", which generators smear into the numbers next to it."""
    counts, top = margin.sorted_counts, int(margin.sorted_counts.argmax())
    if counts[top] < max(10, 0.04 * margin.n):
        return {}
    offsets = margin.cells[margin.cells != margin.sorted[top]] - margin.sorted[top]
    near, middle, far = np.sort(np.abs(offsets))[[len(offsets) // 20, len(offsets) // 2, len(offsets) * 9 // 10]]
    beside = np.delete(counts[max(0, top - 2) : top + 3], min(top, 2)).mean()
    return {
        "spike": np.log(counts[top] / beside),
        "smear_near": np.log(near / middle).clip(min=-8),
        "smear_far": np.log(middle / far).clip(min=-8),
        "smear_behind": min((offsets < 0).mean(), (offsets > 0).mean()) ** 0.5,
        "spike_is_zero": margin.sorted[top] == 0,
        "spike_neighbours": np.log(beside / np.median(counts)),
    }


def _multiples(margin: Margin) -> dict[str, float]:
    """People prefer round numbers. Each value counts at most a few times, so that one heap cannot decide."""
    found, units = {}, np.rint(margin.sorted / margin.unit)
    weights = np.minimum(margin.sorted_counts, np.sort(margin.sorted_counts)[-3]).astype(float)
    if (zero := units == 0).any() and not zero.all():  # a heap at zero means "none", and is no sign of rounding
        weights[zero] = np.interp(0, units[~zero], weights[~zero], left=0, right=0)
    for step in 2, 5, 10, 100:
        if np.ptp(units) >= 3 * step and np.abs(units).max() < 1e14:
            seen, expected = weights[units % step == 0].sum(), weights.sum() / step
            found[f"multiples_of_{step}"] = np.log((seen + 1) / (expected + 1))
            found[f"multiples_evidence_of_{step}"] = np.arcsinh((seen - expected) / (expected + 1) ** 0.5)
    return found


def _ties(margin: Margin, steps: np.ndarray) -> dict[str, float]:
    """Repeats where the column is too sparse for chance to cause them, and holes where it is too dense."""
    values, counts, places = margin.sorted, margin.sorted_counts, np.arange(len(margin.sorted))
    low, high = np.maximum(places - 4, 0), np.minimum(places + 4, places[-1])
    spans = (values[high] - values[low]) / steps
    density = (margin.totals[high + 1] - margin.totals[low] - counts) / np.maximum(spans, 1)
    sparse = counts[(high - low) < 0.1 * spans]
    singles, pairs, more = (sparse == 1).sum(), (sparse == 2).sum(), (sparse > 2).sum()
    dense = np.flatnonzero(density[1:-1] > 3) + 1
    bends = np.abs(np.diff(np.sqrt(counts), 2))[dense - 1] / 1.5**0.5
    holes = np.diff(values) > 1.5 * steps[1:]
    return {
        "sparse_cells": np.log1p(len(sparse)),
        "sparse_ties": np.log((pairs + more + 0.5) / (singles + 10) * 20),
        "sparse_triples": np.log((more + 0.5) / (pairs + 1) * 2),
        "usual_dispersion": np.log((bends.clip(max=3).sum() + 2) / (0.8 * len(bends) + 2)),
        "chance_holes": np.log((holes.sum() + 1) / (np.exp(-density[1:]).sum() + 1)),
        "clumped_holes": np.log1p((holes * np.minimum(counts[1:], counts[:-1]) > 5).sum()),
    }


def _frequencies(margin: Margin) -> dict[str, float]:
    """Real categories tail off into rare ones, which some generators lose and others inflate."""
    counts = np.sort(margin.counts)
    shares = counts / margin.n
    return {
        "rarest_count": np.log(counts[0]),
        "median_count": np.log(counts[len(counts) // 2]),
        "entropy": -(shares * np.log(shares)).sum() / np.log(len(counts)),
        "first_to_second": np.log(counts[-1] / counts[-2]),
        "rare_values": (shares < 0.1 / len(counts)).mean(),
        "missing_rows": np.log1p(margin.counts[margin.column.values == MISSING].sum()),
    }
