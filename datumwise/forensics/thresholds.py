"""How strong each test's result must be, and how common such a result is among real tables.

`scripts/assess.py thresholds` measures the strengths that real tables reach, and writes them to `real_strengths.json`.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

FILE = "real_strengths.json"
SHORT = 120  # rows
FALSE_ALARMS = 0.05  # the share of real tables on which all tests together may raise something


class Limit(NamedTuple):
    long: float  # the share of long real tables on which the test may raise something
    short: float  # and of short ones
    floor: float  # a strength that chance can give, which never passes, however rare it was among the real tables


# The tests that find the commonest forgeries get the most. The rest of `FALSE_ALARMS` is for the model's scores.
LIMITS = {
    "distant_copies.part": Limit(0.004, 0.004, 6),
    "near_duplicates": Limit(0.008, 0.014, 3),
    "near_duplicates.part": Limit(0.004, 0.004, 10),
    "pasted_run": Limit(0.008, 0.004, 10),
    "shared_values": Limit(0.005, 0.012, 20),
    "invented_values.part": Limit(0.008, 0.01, 6),
    "no_extremes.part": Limit(0.002, 0.003, 12),
    "last_digits": Limit(0.003, 0.002, 14),
    "leading_digits": Limit(0.002, 0.002, 14),
    "round_amounts.part": Limit(0.004, 0.003, 15),
    "under_limit": Limit(0.003, 0.002, 9),
    "excess_precision": Limit(0.002, 0.004, 1),
    "excess_precision.part": Limit(0.002, 0.002, 15),
    "straight_lining": Limit(0.002, 0.002, 8),
    "straight_lining.part": Limit(0.001, 0.001, 12),
    "date_order": Limit(0.002, 0.002, 2),
    "date_order.part": Limit(0.001, 0.002, 12),
    "placeholder_text": Limit(0.001, 0.001, 6),
    "placeholder_text.part": Limit(0.001, 0.001, 12),
    "uniform_offset": Limit(0.001, 0.001, 12),
    "means.part": Limit(0.002, 0.002, 10),
    "spread.part": Limit(0.002, 0.002, 8),
    "gaps.part": Limit(0.002, 0.002, 9),
}


@dataclass(frozen=True)
class Thresholds:
    """For each test, falling strengths of real tables, each with the number of sources that were stronger.

    A source's tables share one vote, so those numbers need not be whole.
    """

    size: str
    n_tables: int
    n_sources: int
    tails: dict[str, list[tuple[float, float]]]

    def p_values(self, test: str, strengths: np.ndarray) -> np.ndarray:
        """The share of real sources, counting this one, with a result as strong anywhere in a table."""
        real, stronger = np.array([*self.tails[test], (-np.inf, self.n_sources)]).T
        p_values = (1 + stronger[np.searchsorted(-real, -strengths, side="right")]) / (1 + self.n_sources)
        return np.where(strengths > LIMITS[test].floor, p_values, 1.0)

    def level(self, test: str) -> float:
        """A result beyond that of every real table always passes."""
        return max(getattr(LIMITS[test], self.size), 1 / (1 + self.n_sources))


def size_of(n_rows: int) -> str:
    """A short table has fewer innocent repeats, so it has thresholds of its own."""
    return "short" if n_rows <= SHORT else "long"


def to_json(by_size: Mapping[str, Thresholds]) -> str:
    """With one test on each line."""
    return json.dumps({size: asdict(each) for size, each in by_size.items()}).replace(']], "', ']],\n"') + "\n"


@cache
def bundled_thresholds(size: str) -> Thresholds:
    return Thresholds(**json.loads(files("datumwise.forensics").joinpath(FILE).read_text(encoding="utf-8"))[size])
