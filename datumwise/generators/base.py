"""The interface of a generator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError
from datumwise.tables import read_frame

from .codec import Codec, Habit


@dataclass(kw_only=True)
class Generator(ABC):
    """Learns a table and makes more rows like it. A subclass adds its settings as fields.

    A subclass sees only a matrix of floats, without gaps or constant columns. Where `self.levels[j]` is positive,
    column j holds category codes below it. All randomness must come from `self.rng`.

    Args:
        budget: scales the number of training steps of the generators that have any.
        device: where neural generators run; by default a GPU if there is one.
        habit: `unrounded` writes numbers as the model gives them, `rounded` at the real column's precision, and
            `clipped` also keeps them within its range.
        max_discrete: a numeric column with at most this many values counts as categorical.
    """

    seed: int = 0
    budget: float = 1.0
    device: str | None = None
    habit: Habit = "clipped"
    max_discrete: int = 20

    VARIED: ClassVar[dict[str, list[Any]]] = {}  # the values among which the corpus builder draws each setting
    NEEDS_TABLE: ClassVar[bool] = True  # False for one that can `sample` without `fit`

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if get_origin(option.type) is Literal:
                if value not in get_args(option.type):
                    raise DatumwiseError(f"{option.name} must be one of {', '.join(get_args(option.type))}")
            elif option.type in (int, float):
                least = int(option.type is int and option.default != 0 and option.name != "max_discrete")
                if not isinstance(value, int if option.type is int else int | float) or not least <= value < np.inf:
                    raise DatumwiseError(f"{option.name} must be {option.type.__name__} and {least} or more")
        if not self.budget:
            raise DatumwiseError("budget must be above 0")
        self._codec: Codec | None = None

    def fit(self, table: Any) -> Self:
        """Learn from a CSV file's path or an in-memory table."""
        self.rng = np.random.default_rng(self.seed)
        frame = read_frame(table)
        if len(frame) < 10:
            raise DatumwiseError(f"a generator needs at least 10 rows, and the table has {len(frame)}")
        codec = Codec(frame, self.max_discrete, self.rng)
        self.levels, self.gap_flags = codec.levels, codec.gap_flags
        if len(self.levels):
            self._fit(codec.matrix)
        self._codec = codec
        return self

    def sample(self, n_rows: int) -> pd.DataFrame:
        """New rows, with the columns of the table that was fitted. Each call gives others."""
        if self._codec is None:
            raise DatumwiseError("call fit before sample")
        if n_rows < 1:
            raise DatumwiseError("the number of rows must be 1 or more")
        matrix = self._sample(n_rows) if len(self.levels) else np.empty((n_rows, 0))
        if not np.isfinite(matrix).all():
            raise DatumwiseError("the generator's training diverged: try another seed or a larger budget")
        return self._codec.decode(matrix, self.habit, self.rng)

    @property
    def numeric(self) -> np.ndarray:
        """Which of the matrix's columns hold numbers."""
        return self.levels == 0

    @abstractmethod
    def _fit(self, matrix: np.ndarray) -> None: ...

    @abstractmethod
    def _sample(self, n_rows: int) -> np.ndarray: ...
