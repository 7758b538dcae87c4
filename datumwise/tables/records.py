"""JSON, with an object for each row."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from datumwise.errors import DatumwiseError

from .limits import check_width
from .source import Source
from .streams import text_blocks

_BATCH_ROWS = 8192


def read_json(source: Source) -> Iterator[pd.DataFrame]:
    """An object on each line, or one array of objects. The keys of a nested object become columns such as `a.b`.

    Each frame has the columns of those before it, and then its new ones.
    """
    blocks = text_blocks(source.stream, source.encoding)
    first = next(blocks, "")
    blocks = chain([first], blocks)
    records = enumerate(_load("".join(blocks), 0), start=1) if first.lstrip().startswith("[") else _by_line(blocks)
    names: dict[str, None] = {}
    while batch := dict(islice(records, _BATCH_ROWS)):
        if strange := next((number for number, record in batch.items() if not isinstance(record, dict)), None):
            raise DatumwiseError(f"record {strange} is not a JSON object")
        rows = list(map(_flatten, batch.values()))
        names |= dict.fromkeys(chain.from_iterable(rows))
        check_width(len(names))
        yield pd.DataFrame(rows, columns=list(names), dtype=object)


def _by_line(blocks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    # Not `splitlines`, which also splits at characters that a string may hold.
    lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
    return ((before + 1, _load(line, before)) for before, line in enumerate(lines) if line.strip())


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
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": each for inner, each in _flatten(value).items()})
        else:
            flat[key] = value
    return flat
