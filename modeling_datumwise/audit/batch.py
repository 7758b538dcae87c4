"""`datumwise detect`: many files, their results on the terminal, and their row scores and report in one file each."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError, ModelError
from datumwise.files import check_output
from datumwise.tables import check_format, list_tables, write_frame
from datumwise.tables.formats import STDIN

from .detection import detect, read_reference
from .report import check_report, write_report
from .result import Detection
from .summary import count_alarms, printable, summarise
from .verdict import check_alpha


def detect_files(
    paths: Sequence[str],
    *,
    as_json: bool,
    rows: Path | None,
    report: Path | None,
    reference: str | None,
    reference_sheet: str | None,
    alpha: float,
    **options: Any,
) -> int:
    """Returns the exit status. A file that cannot be read is reported, and the others are still scored."""
    check_alpha(alpha)
    files = [str(file) for path in paths for file in (list_tables(Path(path)) if Path(path).is_dir() else [path])]
    inputs = ["/dev/stdin" if file == STDIN else file for file in [*files, reference] if file]
    if rows:
        check_format(rows)
        check_output(rows, inputs)
    if report:
        check_report(report, inputs)
    real = read_reference(reference, encoding=options["encoding"], sheet=reference_sheet) if reference else None

    results: list[Detection] = []
    errors: dict[str, str] = {}
    for file in files:
        try:
            result = detect(file, alpha=alpha, reference=real, **options)
        except ModelError:
            raise
        except DatumwiseError as error:
            errors[file] = str(error)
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
    if report and results:
        write_report(results, report, errors=errors)
        print(printable(f"Wrote {report}, which contains rows of the data"), file=sys.stderr)
    return 2 if errors else 0


def _row_scores(result: Detection) -> pd.DataFrame:
    scores = result.row_scores
    return pd.DataFrame({"file": result.file, "row": np.arange(len(scores)), "score": scores.astype(np.float32)})
