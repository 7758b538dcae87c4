"""Plain checks that put into words what is odd about a column. The model chooses the columns; these only describe."""

from .base import Bar, Finding, Subject
from .formatting import long_digits, stray_decimals
from .rules import broken_dependency, broken_formula, broken_order, rare_combination, unrelated
from .values import describe, off_grid, pile_at_bound, stray_sign, too_even, too_normal, unlikely_repeats

__all__ = ["Bar", "Finding", "Subject", "describe", "examine"]

# From the most to the least specific.
_CHECKS = (
    *(stray_decimals, broken_formula, broken_dependency, pile_at_bound, off_grid, stray_sign, broken_order),
    *(long_digits, unlikely_repeats, too_even, too_normal, rare_combination, unrelated),
)


def examine(subject: Subject) -> list[Finding]:
    return [finding for check in _CHECKS if (finding := check(subject))]
