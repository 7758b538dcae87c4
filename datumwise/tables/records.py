"""JSON: an object on each line, or one document in any of the usual shapes of a table."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from datumwise.errors import DatumwiseError
from tokenization_datumwise.table import column_labels

from .limits import check_width
from .source import Source, choose_table
from .streams import text_blocks

_BATCH_ROWS = 8192
_DECODER = json.JSONDecoder(parse_int=str)  # beside a gap, pandas would round a long whole number
_WHOLE = re.compile(r"-?\d{1,15}", re.ASCII)
_DAY_MS = 86_400_000
_RECENT_MS = range(10**11, 4 * 10**12)  # from 1973 to 2096
_TIME_NAME = re.compile(r"date|time|_at$|^modified$", re.IGNORECASE)


def read_json(source: Source) -> Iterator[pd.DataFrame]:
    """The keys of a nested object become columns such as `a.b`. Each frame has the columns of those before it first."""
    blocks = text_blocks(source.stream, source.encoding)
    first = next(blocks, "")
    second = next(blocks, "")
    blocks = chain([first, second], blocks) if second else iter([first])
    if _is_by_line(first.lstrip(), has_more=bool(second.strip())):
        source.log.unit = "line"
        records = _by_line(blocks)
    else:
        records = enumerate(_find_records(_load("".join(blocks), 0), source.sheet), start=1)
    names: dict[str, None] = {}
    with_times: list[str] = []
    while batch := dict(islice(records, _BATCH_ROWS)):
        if strange := next((number for number, record in batch.items() if not isinstance(record, dict)), None):
            raise DatumwiseError(f"record {strange} is not a JSON object")
        rows = list(map(_flatten, batch.values()))
        new = [name for name in dict.fromkeys(chain.from_iterable(rows)) if name not in names]
        names |= dict.fromkeys(new)
        check_width(len(names))
        frame = pd.DataFrame(rows, list(batch), pd.Index(list(names), dtype=object), dtype=object)
        with_times += [name for name in new if _holds_milliseconds(name, frame[name].dropna().tolist())]
        for name in with_times:
            frame[name] = pd.Series(map(_as_time, frame[name]), frame.index, dtype=object)
        yield frame


def _is_by_line(text: str, has_more: bool) -> bool:
    """Whether the first line is a whole object, and others follow."""
    end = text.find("\n")
    if not text.startswith("{") or end < 0 or not (has_more or text[end:].strip()):
        return not text
    return text[:end].rstrip().endswith("}")


def _by_line(blocks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    # Not `splitlines`, which also splits at characters that a string may hold.
    lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
    return ((before + 1, _load(line, before)) for before, line in enumerate(lines) if line.strip())


def _load(text: str, lines_before: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise DatumwiseError(f"line {lines_before + error.lineno} is cut off, or is not JSON: {error.msg}") from error
    except RecursionError as error:
        raise DatumwiseError(f"line {lines_before + 1} is nested too deeply") from error


def _find_records(document: Any, wanted: str | int | None) -> list[Any]:
    """The document's table. It may be wrapped, as in `{"data": [...]}`."""
    if (records := _as_records(document)) is not None:
        return records
    tables = dict(_inner_tables(document, "")) if isinstance(document, dict) else {}
    if not tables:
        return [document]
    shapes = {name: (len(rows), len(_flatten(rows[0])) if rows else 0) for name, rows in tables.items()}
    return tables[choose_table(shapes, wanted)]


def _inner_tables(document: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        records = _as_records(value)
        if records is not None and all(isinstance(record, dict) for record in records):
            yield prefix + key, records
        elif isinstance(value, dict):
            yield from _inner_tables(value, f"{prefix}{key}.")


def _as_records(value: Any) -> list[Any] | None:
    """The rows of a table in one of pandas' orients, or of an object with an array for each column."""
    if _is_list_of(value, list):
        has_header = all(isinstance(cell, str) and not _WHOLE.fullmatch(cell) for cell in value[0])
        if has_header and any(
            not isinstance(cell, str) or _WHOLE.fullmatch(cell) for row in value[1:9] for cell in row
        ):
            return _named(value[0], value[1:])
        return _named([f"column {place + 1}" for place in range(max(map(len, value)))], value)
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return None
    rows: Any = value.get("data", value.get("rows"))
    if isinstance(value.get("columns"), list) and _is_list_of(rows, list):
        return _with_labels(_named(value["columns"], rows), value.get("index"))
    parts = list(value.values())
    if (
        _is_list_of(parts, list)
        and len(set(map(len, parts))) == 1
        and not any(_is_list_of(each, dict) for each in parts)
    ):
        return _named(list(value), zip(*parts, strict=True))
    if not _is_list_of(parts, dict) or all(_is_list_of(list(each.values()), list) for each in parts):
        return None
    inner = list(dict.fromkeys(chain.from_iterable(parts)))
    if len(parts) > 1 and len(inner) == sum(map(len, parts)):
        return None  # the objects share no key
    if any(_is_list_of(cell, dict) and len(cell) > len(parts) + len(inner) for each in parts for cell in each.values()):
        return None  # the table lies deeper
    if _is_by_column(value, inner):
        return _with_labels([{name: cells.get(key) for name, cells in value.items()} for key in inner], inner)
    return _with_labels(parts, list(value))


def _is_by_column(table: dict[str, dict[str, Any]], inner: list[str]) -> bool:
    """Whether the outer keys name the columns. Rows are numbered, or else there are more of them."""
    outer_counts, inner_counts = (all(map(_WHOLE.fullmatch, keys)) for keys in (table, inner))
    if outer_counts != inner_counts and (len(inner) if inner_counts else len(table)) * 4 > max(len(inner), len(table)):
        return inner_counts
    return len(inner) >= len(table)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, kind) for each in value)


def _named(names: list[Any], rows: Iterable[Any]) -> list[dict[str, Any]]:
    labels = column_labels([each.get("name", each) if isinstance(each, dict) else each for each in names])
    rows = list(rows)
    if long := next((number for number, row in enumerate(rows, start=1) if len(row) > len(labels)), None):
        raise DatumwiseError(f"record {long} has more cells than the table has columns")
    return [dict(zip(labels, row, strict=False)) for row in rows]


def _with_labels(records: list[dict[str, Any]], labels: Any) -> list[dict[str, Any]]:
    """The rows' labels are a column, unless they only number the rows."""
    if (
        not isinstance(labels, list)
        or len(labels) != len(records)
        or all(_WHOLE.fullmatch(str(each)) for each in labels)
    ):
        return records
    return [{"index": label} | record for label, record in zip(labels, records, strict=True)]


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": each for inner, each in _flatten(value).items()})
        else:
            flat[key] = value
    return flat


def _holds_milliseconds(name: str, filled: list[Any]) -> bool:
    """By default, pandas writes a date as the milliseconds since 1970."""
    if not all(isinstance(cell, str) and _WHOLE.fullmatch(cell) for cell in filled):
        return False
    numbers = list(map(int, filled))
    if any(numbers) and all(number % _DAY_MS == 0 for number in numbers):
        return True
    return bool(numbers) and bool(_TIME_NAME.search(name)) and all(number in _RECENT_MS for number in numbers)


def _as_time(cell: Any) -> Any:
    return str(np.datetime64(int(cell), "ms")) if isinstance(cell, str) and _WHOLE.fullmatch(cell) else cell
