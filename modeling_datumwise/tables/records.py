"""Formats that name their own columns and types: Parquet and JSON."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from datumwise.errors import DatumwiseError, one_line

from .limits import check_width


def parse_parquet(content: bytes) -> pd.DataFrame:
    """A stored index is a column like any other, as it would be in a CSV file."""
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_width(len(file.schema_arrow))
        return file.read().to_pandas(ignore_metadata=True)
    except (OSError, pa.ArrowException) as error:
        raise DatumwiseError(f"the file is not Parquet, or is cut off: {one_line(error)}") from error


def parse_json(text: str) -> pd.DataFrame:
    """An object on each line, or one array of objects. The keys of a nested object become columns such as `a.b`."""
    if text.lstrip().startswith("["):
        records = dict(enumerate(_load(text, 0), start=1))
    else:
        lines = enumerate(text.split("\n"))  # not `splitlines`, which also splits at characters that a string may hold
        records = {before + 1: _load(line, before) for before, line in lines if line.strip()}
    if strange := next((number for number, record in records.items() if not isinstance(record, dict)), None):
        raise DatumwiseError(f"record {strange} is not a JSON object")
    rows = list(map(_flatten, records.values()))
    check_width(len(set().union(*rows)))
    return pd.DataFrame(rows, dtype=object)


def _load(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        line = lines_before + error.lineno
        raise DatumwiseError(
            f"line {line} is cut off, or is not JSON with a record on each line: {error.msg}"
        ) from error
    except RecursionError as error:
        raise DatumwiseError(f"line {lines_before + 1} is nested too deeply") from error


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": each for inner, each in _flatten(value).items()})
        else:
            flat[key] = value
    return flat
