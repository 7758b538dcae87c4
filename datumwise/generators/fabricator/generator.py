"""The fabricator as a generator."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from datumwise.errors import DatumwiseError
from datumwise.generators.base import Generator

from .designs import DESIGNS
from .formulas import add_dirt
from .plan import Plan, nice, round_shares
from .script import Script, round_to

_CARE = {"crude": 0.0, "usual": 0.25, "careful": 0.6}  # the share of columns that depend on others
_DIRTY = 0.22  # the share of scripts that add gaps and outliers


@dataclass(kw_only=True)
class Fabricator(Generator):
    """Writes a random script and runs it. The seed decides the script.

    Without `fit`, it makes up the columns too, in a table of the kind that `design` names. After `fit` it keeps the
    real table's columns, and takes from it only what a person would: rough ranges, rough shares and a few correlations.
    """

    design: Literal["any", "flat", "orders", "event_log", "panel", "experiment", "multilevel", "records", "regimes"] = (
        "any"
    )
    care: Literal["any", "crude", "usual", "careful"] = "any"

    NEEDS_TABLE: ClassVar = False
    VARIED: ClassVar = {"habit": ["clipped", "rounded", "clipped", "unrounded"]}

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rng = np.random.default_rng(self.seed)

    def sample(self, n_rows: int) -> pd.DataFrame:
        if self._codec is not None:
            return super().sample(n_rows)
        if n_rows < 1:
            raise DatumwiseError("the number of rows must be 1 or more")
        plan = Plan(self.seed)
        script, care = Script(plan, self.rng, n_rows), self._care(plan)
        named = {design.__name__: design for design in DESIGNS}
        design = plan.weighted(DESIGNS) if self.design == "any" else named[self.design]
        design(script, care)
        if plan.happens(_DIRTY):
            add_dirt(script)
        return script.to_frame()

    def _care(self, plan: Plan) -> float:
        return plan.pick(list(_CARE.values())) if self.care == "any" else _CARE[self.care]

    def _fit(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        self._correlation = np.atleast_2d(np.corrcoef(matrix / _size(matrix), rowvar=False))

    def _sample(self, n_rows: int) -> np.ndarray:
        plan = Plan(self.seed)
        care, uniform_share = self._care(plan), plan.pick([0, 0.3, 0.7, 1])
        z = self.rng.normal(size=(n_rows, len(self.levels)))
        rows = np.empty_like(z)
        for j, real in enumerate(self._matrix.T):
            if j and plan.happens(care):
                driver = np.abs(self._correlation[j, :j]).argmax()
                r = np.clip(round(self._correlation[j, driver], 1), -0.9, 0.9)
                z[:, j] = r * z[:, driver] + (1 - r * r) ** 0.5 * z[:, j]
            if self.numeric[j]:
                rows[:, j] = _like_numbers(
                    real, z[:, j], uniform=plan.happens(uniform_share), skewed=plan.happens(care)
                )
            else:
                shares = np.bincount(real.astype(int), minlength=self.levels[j]) / len(real)
                shares = round_shares(shares, 20) if plan.happens(0.3 + care) else np.full(len(shares), 1 / len(shares))
                rows[:, j] = np.searchsorted(shares.cumsum()[:-1], ndtr(z[:, j]))
        return rows


def _size(numbers: np.ndarray) -> np.ndarray:
    """Of each column. Divided by it, even the largest numbers can be squared."""
    return np.abs(numbers).max(0, initial=1)


def _like_numbers(real: np.ndarray, z: np.ndarray, *, uniform: bool, skewed: bool) -> np.ndarray:
    deviation = float((real / _size(real)).std() * _size(real))
    low, mean, high = round_to(np.array([np.quantile(real, 0.01), real.mean(), np.quantile(real, 0.99)]), deviation)
    if skewed and real.min() > 0:
        return np.exp(np.log(real).mean() + nice(np.log(real).std()) * z)
    if uniform and low < high:
        return low + (high - low) * ndtr(z)
    return mean + nice(deviation) * z
