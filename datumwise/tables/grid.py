"""Rows of text, from a CSV file or a sheet, as DataFrames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BATCH_CELLS = 1 << 18  # that are held as Python's objects at a time


def no_rows(names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(np.empty((0, len(names)), object), columns=pd.Index(names, dtype=object), dtype=object)


def text_table(rows: Sequence[Sequence[str]]) -> pa.Table:
    columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
    return pa.table(columns, names=list(map(str, range(len(columns)))))


def text_frame(cells: pa.Table, names: list[str], lines: np.ndarray) -> pd.DataFrame:
    """Indexed by line, and without the empty rows."""
    blank = np.ones(len(cells), bool)
    for column in cells.columns:
        if blank.any():
            blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    if blank.any():
        cells, lines = cells.filter(~blank), lines[~blank]
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype)
    frame.index, frame.columns = pd.Index(lines), pd.Index(names, dtype=object)
    return frame
