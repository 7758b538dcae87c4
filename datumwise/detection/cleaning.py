"""`datumwise.clean`: a table without its synthetic rows, and what that probably cost."""

import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from datumwise.errors import DatumwiseError
from datumwise.tables.formats import check_format_name
from datumwise.tables.splitting import Original, beside, hold

from .flow import Request, examine
from .result import Detection

DEFAULT_MAX_LOSS = 0.05
_SURE = 0.9  # a row with this probability goes whatever the limit, or a table of fakes alone would keep most of them
_LEAST = 0.7  # in validation mixtures, going lower removed hardly more fakes and half as many real rows again


@dataclass(frozen=True, eq=False, kw_only=True)
class Cleaning:
    """What `clean` did. The two estimates are sums of the rows' probabilities."""

    n_kept: int
    n_removed: int
    threshold: float | None  # the least score of a removed row
    real_rows_lost: float
    fakes_remaining: float | None  # None unless the verdict is `synthetic`
    is_removed: np.ndarray = field(repr=False)  # for each of `detection.row_scores`
    detection: Detection = field(repr=False)
    _take: Callable[[np.ndarray], Any] = field(repr=False)

    @property
    def kept(self) -> Any:
        """In the type of the table that was given. Those of a file are a DataFrame, as from `read_records`."""
        return self._take(~self.is_removed)

    @property
    def removed(self) -> Any:
        return self._take(self.is_removed)

    def to_dict(self) -> dict[str, Any]:
        names = ("n_kept", "n_removed", "threshold", "real_rows_lost", "fakes_remaining")
        return self.detection.to_dict() | {name: getattr(self, name) for name in names}


def clean(
    table: Any,
    output: str | Path | None = None,
    *,
    removed: str | Path | None = None,
    max_loss: float = DEFAULT_MAX_LOSS,
    model: str | Path | None = None,
    alpha: float | None = None,
    ignore: str | Sequence[str] = (),
    sheet: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    bf16: bool | None = None,
) -> Cleaning:
    """Part a table into the rows to keep and the rows that are probably synthetic. Without a verdict, all are kept.

    Args:
        table: anything that `detect` takes.
        output: a file for the kept rows. In the table's own format, they are copied unchanged.
        removed: a file for the others. By default it lies beside `output`, as `NAME.removed.csv` for `NAME.csv`.
        max_loss: the share of the real rows that may be expected to go with the synthetic ones.

    The other arguments are those of `detect`.
    """
    request = Request(model=model, alpha=alpha, ignore=ignore, bf16=bf16)
    check_format_name(format)
    if not 0 <= max_loss <= 1:
        raise DatumwiseError(f"the largest loss must lie between 0 and 1, not {max_loss}")
    if removed is not None and output is None:
        raise DatumwiseError("a file for the removed rows needs an output for the kept ones")
    with ExitStack() as stack:
        original = Original(hold(table, stack), sheet, format, encoding)
        if output is not None:
            outputs = Path(output).expanduser(), Path(removed or beside(Path(output))).expanduser()
            original.check_outputs(*outputs)
        given = original.read()
        given = replace(given, file=given.file and os.fspath(table))
        detection = examine(given, request)
        if detection.score is not None and detection.p_value is None:
            raise DatumwiseError(
                f"{detection.model} gives no verdict, so it can't clean: choose a calibrated table model"
            )
        cleaning = _choose(detection, max_loss, partial(original.take, given))
        if output is not None:
            original.write(given, cleaning.is_removed, *outputs)
        weakref.finalize(cleaning, stack.pop_all().close)  # the copy of a pipe lasts as long as the result
    return cleaning


def _choose(detection: Detection, max_loss: float, take: Callable[[np.ndarray], Any]) -> Cleaning:
    scores = detection.indexed_scores.to_numpy()
    is_accused = detection.verdict == "synthetic"
    threshold = choose_threshold(scores[np.isfinite(scores)], max_loss) if is_accused else None
    is_removed = scores >= (np.inf if threshold is None else threshold)
    return Cleaning(
        n_kept=detection.n_rows - int(is_removed.sum()),
        n_removed=int(is_removed.sum()),
        threshold=threshold,
        real_rows_lost=round(float((1 - scores[is_removed]).sum()), 1),
        fakes_remaining=round(float(np.nansum(scores[~is_removed])), 1) if is_accused else None,
        is_removed=is_removed,
        detection=detection,
        _take=take,
    )


def choose_threshold(scores: np.ndarray, max_loss: float) -> float | None:
    """The least score that is removed, or None. Equal rows have equal scores, so they stay or go together.

    A row with the score p is real with the probability 1 - p. Rows go from the top until the real rows expected among
    them would pass `max_loss` of all real rows.
    """
    levels, counts = (each[::-1] for each in np.unique(scores, return_counts=True))
    lost = np.cumsum((1 - levels) * counts)
    chosen = levels[(levels >= _SURE) | ((levels >= _LEAST) & (lost <= max_loss * lost[-1]))]
    return float(chosen.min()) if len(chosen) else None
