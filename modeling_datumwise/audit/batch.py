"""`datumwise detect`: many files, their results on the terminal, and their row scores in one file."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError, ModelError
from datumwise.files import check_output
from datumwise.tables import check_format, write_frame

from .detection import detect
from .result import Detection
from .summary import count_alarms, printable, summarise
from .verdict import check_alpha


def detect_files(files: Sequence[str], *, as_json: bool, rows: Path | None, alpha: float, **options: Any) -> int:
    """Returns the exit status. A file that cannot be read is reported, and the others are still scored."""
    check_alpha(alpha)
    if rows:
        check_format(rows)
        check_output(rows, files)
    results: list[Detection] = []
    for file in files:
        try:
            result = detect(file, alpha=alpha, **options)
        except ModelError:
            raise
        except DatumwiseError as error:
            print(printable(f"datumwise: {file}: {error}"), file=sys.stderr)
            if as_json:
                print(json.dumps({"file": file, "error": str(error)}), flush=True)
            continue
        results.append(result)
        print(json.dumps(result.to_dict()) if as_json else summarise(result), flush=True)
    if alarms := count_alarms(results, alpha):
        print(alarms, file=sys.stderr if as_json else sys.stdout)
    if rows and results:
        write_frame(pd.concat(map(_row_scores, results)), rows)
    return 0 if len(results) == len(files) else 2


def _row_scores(result: Detection) -> pd.DataFrame:
    scores = result.row_scores
    return pd.DataFrame({"file": result.file, "row": np.arange(len(scores)), "score": scores.astype(np.float32)})
