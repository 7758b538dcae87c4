"""How a value sits in its own column: how common it is, how precise, and how it lies among its neighbours.

Real columns have heaps, holes and hidden grids, which generators smooth away.
"""

import numpy as np
import pandas as pd

from .canonical import MISSING
from .column import BLANK_HASH, Column

Features = dict[str, np.ndarray]

N_CLASSES = 16  # a column's coarse classes: its commonest values, quantile ranges of the rest, and one for all else
_N_RANGES = 6


class Spelling:
    """The digits of a column's distinct values. All arrays are 0 where a value is no number."""

    def __init__(self, column: Column) -> None:
        self.x = column.quantities.clip(-1e100, 1e100)
        self.written = np.isfinite(column.numbers) & (np.abs(column.numbers) > 1e-100)
        size = np.where(self.written, np.abs(self.x), 1)
        texts = np.where(self.written, column.values, "").astype("U24")
        mantissas = np.strings.partition(texts, "e")[0] if len(texts) else texts
        trimmed = np.strings.strip(mantissas, "-0.")
        self.digits = np.strings.str_len(trimmed) - (np.strings.find(trimmed, ".") >= 0)
        self.magnitude = np.floor(np.log10(size) + 1e-15)
        self.last_place = np.where(self.written, self.magnitude - self.digits + 1, 0)  # -2 for 0.45, 2 for 1200
        self.last_digit = np.where(self.written, np.rint(size / 10**self.last_place) % 10, 0).astype(int)
        self.place_class = np.where(self.written, self.last_place.clip(-20, 10) + 21, 0).astype(int)

    def simplicity(self) -> np.ndarray:
        """How many digits a value's simplest fraction saves: about 0 for a random one, 4 for 0.0909091."""
        result = np.zeros(len(self.x))
        chosen = np.flatnonzero(self.written & (self.last_place <= -3))
        tolerance, target = 0.6 * 10 ** self.last_place[chosen], np.abs(self.x[chosen]) % 1
        rest, before, denominator = target, np.zeros(len(chosen)), np.ones(len(chosen))
        for _ in range(10 if len(chosen) else 0):  # the denominators of the continued fraction
            going = np.abs(target * denominator - np.rint(target * denominator)) > tolerance * denominator
            inverse = 1 / np.maximum(rest, 1e-12)
            rest = inverse % 1
            before, denominator = denominator, np.where(going, np.floor(inverse) * denominator + before, denominator)
        result[chosen] = (-np.log10(denominator**2 * tolerance)).clip(0, 6)
        return result


class Margin:
    """One column of the context."""

    def __init__(self, column: Column) -> None:
        self.column, self.n = column, len(column.codes)
        self.counts = np.bincount(column.codes, minlength=len(column.values))
        self.hashes = pd.Index(column.hashes)
        self.spelling = spelling = Spelling(column)
        finite = np.isfinite(spelling.x)
        self.numeric = bool(self.counts[finite].sum() > self.counts[~finite & (column.values != MISSING)].sum())
        order = np.argsort(spelling.x)[: finite.sum() * self.numeric]
        self.sorted, self.sorted_counts = spelling.x[order], self.counts[order]
        self.totals = np.concatenate([[0], self.sorted_counts.cumsum()])
        self.endings = np.bincount(10 * spelling.place_class + spelling.last_digit, self.counts, 320).reshape(32, 10)
        self.digit_counts = np.bincount(spelling.digits, self.counts, 25)

        common = np.argsort(-self.counts, kind="stable")[: N_CLASSES - _N_RANGES - 1]
        self.classes = np.full(len(self.counts) + 1, -1)  # the last entry serves unseen values
        self.classes[common] = np.where(25 * self.counts[common] >= self.n, np.arange(len(common)), -1)
        if self.numeric:
            self._fit_numbers(spelling)

    def _fit_numbers(self, spelling: Spelling) -> None:
        self.cells = cells = np.repeat(self.sorted, self.sorted_counts)
        self.mean, self.deviation = cells.mean(), cells.std() or 1.0
        gaps = np.diff(self.sorted)
        # The grid on which numbers are written: nine in ten have no more decimals or significant digits than this.
        if spelling.written.any():
            places, digits = (
                np.sort(np.repeat(each, self.counts * spelling.written))
                for each in (spelling.last_place, spelling.digits)
            )
            self.unit, self.usual_digits = 10.0 ** places[len(places) // 10], digits[len(digits) * 9 // 10]
            self.finest, self.median_place = places[0], places[len(places) // 2]
        else:  # dates
            self.unit, self.usual_digits = gaps.min() if len(gaps) else 1.0, 99
            self.finest = self.median_place = 0
        around = np.convolve(np.pad(self.sorted_counts, 2, "edge"), [0.25, 0.25, 0, 0.25, 0.25], "valid")
        repeated, heaps = self.sorted[self.sorted_counts > 1], self.sorted[self.sorted_counts > 1.5 * around + 0.4]
        self.lattices = [
            _commonest_gap(values) or self.unit for values in (repeated if len(repeated) > 20 else self.sorted, heaps)
        ]
        phases = [np.exp(2j * np.pi * (self.sorted - self.sorted[0]) / step) for step in self.lattices]
        self.phase_totals = [np.concatenate([[0], (phase * self.sorted_counts).cumsum()]) for phase in phases]

    def read(self, column: Column, member: np.ndarray) -> tuple[Features, Features]:
        """For each cell of a column: what the other statistics build on, and its own features.

        `member` says which rows are in the context. Those are left out of their own counts.
        """
        spelling = self.spelling if column is self.column else Spelling(column)
        codes, known = column.codes, self.hashes.get_indexer(column.hashes)
        count = np.where(known < 0, 0, self.counts[known])[codes] - member
        number = np.isfinite(spelling.x) & self.numeric
        by_value = self._place(spelling, number) if self.numeric else {}
        features = {name: np.where(number, each, 0)[codes] for name, each in by_value.items()}
        features |= {name: np.zeros(len(codes)) for name in _NUMBER_FEATURES if name not in features}

        in_class = self.endings.sum(1)[spelling.place_class][codes] - member
        in_ending = self.endings[spelling.place_class, spelling.last_digit][codes] - member
        expected = np.expm1(features["density_near"])
        features |= {
            "is_number": number[codes],
            "is_missing": (column.hashes == BLANK_HASH)[codes],
            "count": np.log1p(count),
            "share": count / self.n,
            "unseen": count == 0,
            "heap": np.where(number[codes], np.arcsinh(2 * (np.sqrt(count + 0.4) - np.sqrt(expected + 0.4))), 0),
            "place_share": np.log((in_class + 0.5) / self.n),
            "digits_share": np.log((self.digit_counts[spelling.digits][codes] - member + 0.5) / self.n),
            "ending_share": np.where(spelling.written[codes], np.log((9 * in_ending + 4) / (in_class + 4)), 0),
        }
        rank = features["rank"] + 0.5
        ranges = np.where(number[codes], (rank * _N_RANGES).astype(int).clip(max=_N_RANGES - 1), -1)
        classes = self.classes[known][codes]
        basis = {
            "code": known[codes].astype(np.int16),
            "count": count,
            "x": np.where(number, spelling.x, np.nan)[codes],
            "rank": rank,
            "coarse": np.where(classes < 0, N_CLASSES - _N_RANGES + ranges, classes),
        }
        return basis, dict(sorted(features.items()))

    def _place(self, spelling: Spelling, number: np.ndarray) -> Features:
        """Features of distinct values. None counts the value itself, so they hold for members and strangers alike."""
        x, grid, last = np.where(number, spelling.x, self.sorted[0]), self.sorted, len(self.sorted)
        below, above = np.searchsorted(grid, x, "left"), np.searchsorted(grid, x, "right")
        step = np.maximum(self.unit, spelling.written * 10.0 ** (spelling.magnitude - self.usual_digits + 1))

        def window(reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
            """Up to `reach` other values on each side: their bounds, their cells, and their span in steps."""
            low, high = np.maximum(below - reach, 0), np.minimum(above + reach, last)
            cells = self.totals[below] - self.totals[low] + self.totals[high] - self.totals[above]
            span = np.maximum(grid[high - 1], x) - np.minimum(grid[low.clip(max=last - 1)], x)
            return low, high, cells, np.maximum(span / step, 1)

        features = {}
        for name, reach in ("next", 1), ("near", 4), ("far", 16):
            low, high, cells, span = window(reach)
            others = np.maximum(below - low + high - above, 1)
            features[f"density_{name}"], features[f"counts_{name}"] = np.log1p(cells / span), np.log1p(cells / others)
            if name == "near":
                usual_gap = span / others
                for i, (lattice, totals) in enumerate(zip(self.lattices, self.phase_totals, strict=True)):
                    phases = totals[below] - totals[low] + totals[high] - totals[above]
                    features[f"lattice_{i}"] = (phases * np.exp(-2j * np.pi * (x - grid[0]) / lattice)).real / (
                        cells + 1
                    )

        padded, counts = np.concatenate([[-np.inf], grid, [np.inf]]), np.concatenate([[0], self.sorted_counts, [0]])
        left, right = (x - padded[below]) / step, (padded[above + 1] - x) / step
        nearest, farthest = np.minimum(left, right).clip(0.01, 1e12), np.maximum(left, right).clip(0.01, 1e12)
        rank = (self.totals[below] + self.totals[above] + 1) / (2 * self.totals[-1] + 2)
        return features | {
            "gap": np.log(nearest).clip(-3, 12),
            "gap_to_usual": np.log(nearest / usual_gap).clip(-6, 4),
            "wide_gap_to_usual": np.log(farthest / usual_gap).clip(-4, 3),
            "usual_gap": np.log(usual_gap).clip(max=14),
            "nearest_count": np.log1p(np.where(left < right, counts[below], counts[above + 1])),
            "rank": rank - 0.5,
            "tail": -np.log(2 * np.minimum(rank, 1 - rank)),
            "z": np.arcsinh((x - self.mean) / self.deviation),
            "at_minimum": below == 0,
            "at_maximum": above == last,
            "is_zero": x == 0,
            "odd_sign": (x < 0) * (self.totals[np.searchsorted(grid, 0)] < 0.2 * self.totals[-1]),
            "is_whole": spelling.last_place >= 0,
            "digits": spelling.digits,
            "digits_to_usual": spelling.written * (spelling.digits - min(self.usual_digits, 15)).clip(-8, 8),
            "roundness": spelling.written * (spelling.last_place - np.log10(step)).clip(-8, 8),
            "place_to_median": spelling.written * (spelling.last_place - self.median_place).clip(-8, 8),
            "ends_in_5": spelling.last_digit == 5,
            "simplicity": spelling.simplicity(),
        }

    def summary(self) -> dict[str, float]:
        """What the column's cells do not show one by one."""
        shares = self.counts / self.n
        endings = self.endings[1:, 1:].sum(0)
        summary = {
            "is_date": self.column.kind == "date",
            "values": np.log(len(shares)),
            "distinct_share": len(shares) / self.n,
            "pairs_to_singles": np.log((2 * (self.counts == 2).sum() + 1) / ((self.counts == 1).sum() + 1)),
            "triples_to_pairs": np.log((3 * (self.counts == 3).sum() + 1) / ((self.counts == 2).sum() + 1)),
            "top_share": shares.max(),
            "unevenness": _log_dispersion(self.counts, self.counts.mean()),
            "ending_unevenness": _log_dispersion(endings, endings.mean()),
        }
        return summary | (self._shape() if len(np.unique(self.sorted)) > 2 else dict.fromkeys(_SHAPE, 0.0))

    def _shape(self) -> dict[str, float]:
        z, counts = (self.cells - self.mean) / self.deviation, self.sorted_counts
        span = self.sorted[-1] - self.sorted[0]
        heights = np.bincount(((self.cells - self.sorted[0]) / span * 20).astype(int).clip(max=19), minlength=20)
        fine = np.bincount(((self.cells - self.sorted[0]) / span * 100).astype(int).clip(max=99), minlength=100)
        within = fine.reshape(20, 5)[heights > 4]
        gaps = np.log(np.diff(self.sorted))
        evenly = (np.arange(len(z)) + 0.5) / len(z)
        shape = (
            np.arcsinh((z * z * z).mean()),
            np.log((z * z * z * z).mean() / 3),
            np.log(np.abs((self.cells - self.sorted[0]) / span - evenly).mean() * len(z) ** 0.5 + 0.05),
            np.log(np.abs(0.5 + np.tanh(0.8 * z + 0.0357 * z * z * z) / 2 - evenly).mean() * len(z) ** 0.5 + 0.05),
            np.log((counts[0] + 0.5) / (counts[1:4].mean() + 0.5)),
            np.log((counts[-1] + 0.5) / (counts[-4:-1].mean() + 0.5)),
            np.log((heights[0] + 1) / (heights[1] + 1)),
            np.log((heights[-1] + 1) / (heights[-2] + 1)),
            _roughness(counts),
            _roughness(heights),
            _log_dispersion(within, within.mean(1, keepdims=True)),
            np.abs(np.diff(gaps)).mean(),
            np.abs(gaps - np.median(gaps)).mean(),
            np.log(len(counts) / (span / self.unit + 1)).clip(-12, 2),
            np.log(self.lattices[0] / self.unit).clip(-4, 10),
            np.log(self.lattices[1] / self.unit).clip(-4, 10),
            min(8, np.log10(self.unit) - self.finest) * (self.usual_digits < 99),
        )
        return dict(zip(_SHAPE, shape, strict=True))


_SHAPE = (
    *("skew", "kurtosis", "from_uniform", "from_normal", "pile_at_minimum", "pile_at_maximum", "low_edge", "high_edge"),
    *("count_roughness", "histogram_roughness", "slope_within_bins", "gap_roughness", "gap_spread", "grid_use"),
    *("lattice_step_0", "lattice_step_1", "stray_decimals"),
)
_NUMBER_FEATURES = (
    *(f"{name}_{reach}" for name in ("density", "counts") for reach in ("next", "near", "far")),
    *(
        "lattice_0",
        "lattice_1",
        "gap",
        "gap_to_usual",
        "wide_gap_to_usual",
        "usual_gap",
        "nearest_count",
        "rank",
        "tail",
    ),
    *("z", "at_minimum", "at_maximum", "is_zero", "odd_sign", "is_whole", "digits", "digits_to_usual", "roundness"),
    *("place_to_median", "ends_in_5", "simplicity"),
)


def _commonest_gap(values: np.ndarray) -> float | None:
    """The commonest distance between neighbours, to within 3%."""
    if len(values) < 4:
        return None
    gaps = np.sort(np.diff(values))
    ends = np.searchsorted(gaps, 1.03 * gaps, "right")
    start = (ends - np.arange(len(gaps))).argmax()
    return float(gaps[start : ends[start]].mean())


def _log_dispersion(counts: np.ndarray, expected: np.ndarray | float) -> float:
    """About 0 where counts differ from the expected ones by chance alone."""
    return float(np.log(((counts - expected) ** 2 / (expected + 1e-9)).sum() / max(1, counts.size - 1) + 0.1))


def _roughness(counts: np.ndarray) -> float:
    """The mean bend in a run of counts, on a scale on which Poisson noise gives about 0."""
    return float(np.log(np.abs(np.diff(np.sqrt(counts + 0.4), 2)).mean() + 0.05))
