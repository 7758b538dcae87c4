"""A long table is read in parts of about a million cells."""

from collections.abc import Iterable, Iterator

import pandas as pd

from datumwise.errors import EmptyTableError

from .limits import check_width

_CELL_BYTES = 16  # a longer cell counts for more
_MIN_LAST_ROWS = 100  # a footer is only recognised beside some records


def in_parts(frames: Iterable[pd.DataFrame], n_cells: int) -> Iterator[pd.DataFrame]:
    """Small frames joined into parts of about `n_cells`."""
    waiting: list[pd.DataFrame] = []
    size, n_rows, width = 0, 0, 0
    for frame in frames:
        check_width(width := len(frame.columns))
        if size >= n_cells and len(frame):
            yield join(waiting)
            waiting, size = [], 0
        if len(frame):
            waiting.append(frame)
            size, n_rows = size + max(frame.size, _bytes(frame) // _CELL_BYTES), n_rows + len(frame)
    if not n_rows or not width:
        raise EmptyTableError("the table has a header but no rows" if width else "the table is empty")
    yield join(waiting)


def with_last_marked(parts: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    """Each part, and whether it is the last. A short last one is joined to the one before."""
    held = [next(parts)]
    for part in parts:
        while held and (len(held) > 1 or len(part) >= _MIN_LAST_ROWS):
            yield held.pop(0), False
        held.append(part)
    yield join(held), True


def join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames)


def _bytes(frame: pd.DataFrame) -> int:
    """Estimated from a few rows."""
    step = 1 + len(frame) // 64
    texts = frame.iloc[::step, [dtype.kind in "OU" for dtype in frame.dtypes]]
    return step * sum(len(cell) for cell in texts.to_numpy(object).flat if isinstance(cell, str))
