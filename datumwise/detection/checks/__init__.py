"""Plain checks that put into words what is odd about a column. They describe, and never change a verdict."""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from .base import Bar, Finding, Subject
from .formatting import long_digits, stray_decimals
from .rules import broken_dependency, broken_formula, broken_order, rare_combination, unrelated
from .values import equal_counts, off_grid, pile_at_bound, stray_sign, too_even, too_normal, unlikely_repeats

__all__ = ["CHECKS", "Bar", "Finding", "Subject", "examine", "real_shares"]

CHECKS = (
    *(stray_decimals, long_digits),
    *(broken_formula, broken_dependency, broken_order, rare_combination, unrelated),
    *(pile_at_bound, off_grid, stray_sign, unlikely_repeats, too_even, equal_counts, too_normal),
)
_SHARES_FILE = "real_shares.json"  # written by `scripts/assess.py findings`


@np.errstate(all="ignore")
def examine(subject: Subject) -> dict[str, Finding]:
    """By the name of the check that found it."""
    return {check.__name__: finding for check in CHECKS if (finding := check(subject))}


@cache
def real_shares() -> dict[str, float]:
    """For each check, the share of real tables in which it finds something."""
    return json.loads((files(__package__) / _SHARES_FILE).read_text(encoding="utf-8"))
