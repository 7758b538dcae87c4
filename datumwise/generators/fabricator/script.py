"""A table under construction, and the columns that are drawn by themselves."""

import numpy as np
import pandas as pd

from .plan import Plan, nice

DAY, HOUR = 86_400, 3_600  # seconds
_FIRST_DAY, _LAST_DAY = 14_600, 20_400  # 2010 to 2025, in days since 1970
_WHOLE_RANGES = [
    *[(18, 65), (18, 70), (18, 80), (20, 60), (22, 60), (18, 90), (0, 100), (1, 100), (40, 100), (50, 100), (60, 200)],
    *[(1, 5), (1, 5), (1, 10), (1, 10), (0, 10), (0, 5), (1, 3), (1, 4), (1, 20), (1, 30), (0, 23), (1, 50), (1, 72)],
    *[(300, 850), (100, 1000), (10, 500), (1, 1000), (1000, 10_000), (20_000, 150_000), (1990, 2023)],
]


class Script:
    """Columns by name. `numbers`, `categories` and `dates` name those that later columns may depend on.

    Categories are held as codes, and dates as seconds, until `to_frame`.
    """

    def __init__(self, plan: Plan, rng: np.random.Generator, n_rows: int, like: Script | None = None) -> None:
        self.plan, self.rng, self.n = plan, rng, n_rows
        self.columns: dict[str, np.ndarray] = {}
        self.numbers: list[str] = []
        self.categories: dict[str, int] = {}  # name -> its number of levels
        self.dates: list[str] = []
        # An author keeps to a few habits throughout a script.
        self.rounds: bool = like.rounds if like else plan.happens(0.75)
        self.codes_as_numbers: bool = like.codes_as_numbers if like else plan.happens(0.25)
        self.shapes: dict[str, float] = like.shapes if like else _favourite_shapes(plan)

    def table_of(self, n_rows: int) -> Script:
        """Another table of the same script, such as its customers."""
        return Script(self.plan, self.rng, n_rows, like=self)

    def join(self, other: Script, rows: np.ndarray) -> None:
        for name, values in other.columns.items():
            if name in other.categories:
                self.add_category(values[rows], other.categories[name])
            elif name in other.dates:
                self.add_date(values[rows])
            else:
                self.add_number(values[rows])

    def add_number(self, values: np.ndarray) -> np.ndarray:
        self.numbers.append(self._store("value", values))
        return values

    def add_category(self, codes: np.ndarray, size: int) -> np.ndarray:
        self.categories[self._store("category", codes)] = size
        return codes

    def add_date(self, seconds: np.ndarray) -> np.ndarray:
        self.dates.append(self._store("date", seconds))
        return seconds

    def _store(self, kind: str, values: np.ndarray) -> str:
        name = f"{kind}_{len(self.columns) + 1}"
        self.columns[name] = np.asarray(values, float)
        return name

    def written(self, values: np.ndarray, spread: float) -> np.ndarray:
        """Rounded as the author would round numbers with that spread, if at all."""
        digits, exception = self.plan.pick([0, 1, 1, 2, 2, 2, 3]), self.plan.happens(0.12)
        if self.rounds == exception:
            return values
        if spread < 1:
            return values.round(max(2, digits - int(np.floor(np.log10(spread + 1e-9))) - 1))
        return values.round(max(digits, 1) if spread < 3 else digits)

    def draw_number(self) -> np.ndarray:
        plan, rng, n, size = self.plan, self.rng, self.n, self.plan.magnitude()
        shape = plan.weighted(self.shapes)
        if shape == "whole":
            low, high = plan.pick(_WHOLE_RANGES)
            return rng.integers(low, high + plan.happens(0.6), n) * plan.pick([1] * 12 + [5, 10, 100, 0.5])
        if shape == "uniform":
            least = nice(size * plan.pick([0, 0, 0.01, 0.1, 0.2, 0.5, 0.7, -1]))
            return self.written(rng.uniform(least, size, n), (size - least) / 3)
        if shape == "normal":
            mean = size * plan.pick([1, 1, 1, 1, 0])
            deviation = nice(size * plan.pick([0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5])) if mean else plan.pick([1, size])
            return self.written(self.clipped(rng.normal(mean, deviation, n), mean, deviation), deviation)
        if shape == "count":
            mean = plan.pick([0.3, 0.5, 1, 1.5, 2, 3, 5, 8, 10, 20, 50])
            counts = rng.poisson(mean, n) if plan.happens(0.7) else rng.negative_binomial(2, 2 / (2 + mean), n)
            return counts + plan.happens(0.3)
        if shape == "list":
            values = sorted({nice(size * plan.between(0, 1) ** 2) for _ in range(plan.count(3, 12))} | {size})
            return rng.choice(values, n, p=plan.weights(len(values)))
        return self.written(self._skewed(size), size / 2)

    def _skewed(self, size: float) -> np.ndarray:
        plan, rng, n = self.plan, self.rng, self.n
        shape = plan.pick(["exponential", "gamma", "lognormal", "lognormal", "beta", "triangular"])
        if shape == "beta":
            return rng.beta(plan.pick([1, 2, 2, 5, 8]), plan.pick([1, 2, 5, 5]), n) * plan.pick([1, 1, 100, size])
        if shape == "triangular":
            return rng.triangular(0, nice(size * plan.between(0.1, 0.8)), size, n)
        if shape == "lognormal":
            values = rng.lognormal(round(np.log(size), 1), plan.pick([0.2, 0.3, 0.5, 0.6, 0.8, 1, 1.2]), n)
        else:
            order = 1 if shape == "exponential" else plan.pick([1.5, 2, 2, 3, 5])
            values = rng.gamma(order, nice(size / order), n) + plan.pick([0, 0, 0, nice(size / 10)])
        return self.clipped(values, 1.5 * size, 0.6 * size)

    def clipped(self, values: np.ndarray, mean: float, deviation: float) -> np.ndarray:
        """Often held between round bounds."""
        below, above = self.plan.between(1.2, 3.5), self.plan.between(1.2, 4)
        if self.plan.happens(0.55):
            return values
        low, high = round_to(np.array([mean - below * deviation, mean + above * deviation]), deviation)
        return values.clip(max(0, low) if mean > deviation else low, high)

    def draw_category(self) -> None:
        size = self.plan.weighted({2: 7, 3: 5, 4: 4, 5: 4, 0: 6}) or self.plan.pick([6, 7, 8, 10, 12, 20, 50, 100, 400])
        self.add_category(self.rng.choice(size, self.n, p=self.plan.weights(size)), size)

    def draw_date(self) -> np.ndarray:
        days = self.plan.pick([30, 90, 180, 365, 365, 730, 1095, 1825, 3650, 18_000])
        tick = self.plan.pick([DAY, DAY, DAY, DAY, HOUR, 60, 1, 1])
        return self.start() + tick * self.rng.integers(days * DAY // tick, size=self.n)

    def start(self) -> int:
        return DAY * int(self.plan.between(_FIRST_DAY, _LAST_DAY))

    def draw_column(self, numeric_share: float) -> None:
        if self.plan.happens(0.08):
            self.add_date(self.draw_date())
        elif self.plan.happens(numeric_share):
            self.add_number(self.draw_number())
        else:
            self.draw_category()

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: self._cells(name) for name in self.columns})

    def _cells(self, name: str) -> pd.Series:
        values = pd.Series(self.columns[name])
        if name in self.dates:
            return pd.to_datetime(values.round(), unit="s")
        if name in self.categories and not self.codes_as_numbers:
            return values.map(lambda code: f"type {code + 1:.0f}", na_action="ignore")
        return values.astype("Int64") if (values.dropna() % 1 == 0).all() and values.abs().max() < 1e15 else values


def _favourite_shapes(plan: Plan) -> dict[str, float]:
    """Each shape's odds follow how many public scripts use it, and then vary from one author to the next."""
    usual = {"whole": 29, "uniform": 30, "normal": 24, "skewed": 13, "count": 6, "list": 5}
    return {shape: plan.rng.gamma(odds / 14) + 0.01 for shape, odds in usual.items()}


def round_to(values: np.ndarray, spread: float) -> np.ndarray:
    """To the step in which a person would state numbers that have this spread."""
    step = 10.0 ** np.floor(np.log10(max(spread, 1e-9)))
    return np.rint(values / step) * step
