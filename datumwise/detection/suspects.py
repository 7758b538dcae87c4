"""The rows that score highest, as the user wrote them."""

import numpy as np

from datumwise.tables import Input
from tokenization_datumwise.table import AnyTable

from .result import SuspectRow

_ROWS, _COLUMNS, _CHARACTERS = 20, 64, 200


def most_suspect(scores: np.ndarray, table: AnyTable) -> np.ndarray:
    """The numbers of the distinct rows that score highest, in an order that their content decides."""
    levels = np.unique(scores[np.isfinite(scores)])[-_ROWS:]
    rows = np.flatnonzero(scores >= levels.min(initial=np.inf))
    rows = rows[np.unique(table.row_hashes()[rows], return_index=True)[1]]
    return rows[np.argsort(-scores[rows], kind="stable")[:_ROWS]]


def show_rows(given: Input, scored: AnyTable, rows: np.ndarray, scores: np.ndarray) -> list[SuspectRow]:
    """With the columns that were scored, and as many others as there is room for."""
    labels = [column.label for column in given.table.columns]
    wanted = {column.label for column in scored.columns}
    places = sorted(sorted(range(len(labels)), key=lambda place: labels[place] not in wanted)[:_COLUMNS])
    columns = {labels[place]: given.cells(place, rows) for place in places}
    return [
        SuspectRow(
            row,
            float(scores[row]),
            {label: cells[i][:_CHARACTERS] for label, cells in columns.items()},
            weights={},
            line=None if given.lines is None else int(given.lines[row]),
        )
        for i, row in enumerate(rows.tolist())
    ]
