"""What one stage of `detect` hands to the next."""

from dataclasses import dataclass

import numpy as np

from tokenization_datumwise.table import AnyTable
from tokenization_datumwise.table_profile import Profile


@dataclass(frozen=True)
class Prepared:
    """A table as the model reads it."""

    table: AnyTable  # every row, without keys and free text
    filled: np.ndarray  # which rows are not empty
    profile: Profile | None  # None for a row model

    @property
    def scored(self) -> AnyTable:
        """A table with just the columns that are scored, and the reasons for leaving out the others."""
        return self.profile.sample if self.profile else self.table


@dataclass(frozen=True)
class TableScores:
    """The model's outputs for a whole table, averaged over its parts."""

    share_logits: np.ndarray  # over the table's synthetic share
    origin_logits: np.ndarray | None  # over the checkpoint's `origins`, if it has any
    n_rows: int  # distinct ones, in each part
    stratum: str


@dataclass(frozen=True)
class Scores:
    """The model's outputs. The last two are None where the table as a whole can't be judged."""

    rows: np.ndarray  # each row's probability of being synthetic
    table: TableScores | None = None
