"""Every row's score as a file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from datumwise.detection.result import Detection
from datumwise.tables import write_frame

_WRITTEN_ROWS = 1 << 19  # at a time


def write_scores(results: Sequence[Detection], path: Path) -> None:
    write_frame(_row_scores(results), path)


def _row_scores(results: Sequence[Detection]) -> Iterator[pd.DataFrame]:
    has_sheets = any(result.sheet is not None for result in results)
    for result in results:
        for start in range(0, len(result.row_scores), _WRITTEN_ROWS):
            scores = result.row_scores[start : start + _WRITTEN_ROWS].astype(np.float32)
            rows = start + np.arange(len(scores))
            lines = pd.NA if result.row_lines is None else result.row_lines[rows]
            file = str(result.file).encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
            frame = pd.DataFrame({"file": file, "row": rows, "score": scores, "line": lines}).astype({"line": "Int64"})
            yield frame.assign(sheet=result.sheet or "") if has_sheets else frame
