"""How statistics are declared.

A statistic is a function in one of the `stats_*.py` files, under a decorator that names its family. The function's name
is the statistic's, its docstring is the meaning that the glossary shows, and its body is the formula. Nothing else
lists it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Features = dict[str, np.ndarray]  # by the statistic's name
Level = Literal["cell", "column"]

FAMILIES: list[Family] = []


@dataclass(frozen=True)
class Statistic:
    name: str
    formula: Callable[..., Any]
    arguments: tuple[Any, ...] = ()  # follow the family's inputs, where one formula gives several statistics

    @property
    def meaning(self) -> str:
        return " ".join((self.formula.__doc__ or "").split())


class Family[Inputs]:
    """Statistics whose formulas take the same inputs.

    Args:
        level: whether each statistic has a value for every cell, or one for every column.
        purpose: what the family is meant to catch, and where it applies.
    """

    def __init__(self, title: str, level: Level, purpose: str) -> None:
        self.title, self.level, self.purpose = title, level, purpose
        self.statistics: list[Statistic] = []
        FAMILIES.append(self)

    def statistic[Formula: Callable[..., Any]](self, formula: Formula) -> Formula:
        """Declare a statistic that is named like its formula."""
        self._add(Statistic(formula.__name__, formula))
        return formula

    def for_each[Formula: Callable[..., Any]](
        self, pattern: str, variants: Iterable[Any]
    ) -> Callable[[Formula], Formula]:
        """Declare a statistic for each variant, which fills `{}` in the name and is the formula's second argument."""

        def declare(formula: Formula) -> Formula:
            for variant in variants:
                self._add(Statistic(pattern.format(variant), formula, (variant,)))
            return formula

        return declare

    def compute(self, inputs: Inputs | None) -> dict[str, Any]:
        """Each statistic by its name. Without inputs the family does not apply, and all are 0."""
        if inputs is None:
            return {each.name: 0.0 for each in self.statistics}
        return {each.name: each.formula(inputs, *each.arguments) for each in self.statistics}

    def _add(self, statistic: Statistic) -> None:
        if statistic.name in declared_names(self.level):
            raise ValueError(f"the {self.level} statistic {statistic.name} is declared twice")
        self.statistics.append(statistic)


def declared_names(level: Level) -> list[str]:
    return [each.name for family in FAMILIES if family.level == level for each in family.statistics]
