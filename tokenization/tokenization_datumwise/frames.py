"""From the tables and cells of other libraries to a DataFrame, and from its cells to text.

Arrow, Polars, PyTorch and `datasets` are recognised by their methods, so that none of them has to be installed.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .canonical import MISSING

# Databases store "infinity" as the greatest count of days or ticks. No date outside these years is a real one.
_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")
_MAX_TICKS = np.iinfo(np.int64).max


def as_frame(data: Any) -> pd.DataFrame:
    """The keys of nested records become columns such as `address.town`."""
    frame = _convert(data)
    if not any(_holds_records(cells) or isinstance(cells.dtype, pd.ArrowDtype) for cells in _unusual_columns(frame)):
        return frame
    columns = [each for name, cells in frame.items() for each in _flatten(name, cells)]
    return frame_of([name for name, _ in columns], [cells for _, cells in columns]).set_axis(frame.index)


def frame_of(names: Sequence[Any], columns: Sequence[Any]) -> pd.DataFrame:
    """A frame whose names may repeat, and whose names and cells pandas does not convert."""
    series = (pd.Series(cells, dtype=getattr(cells, "dtype", object), copy=False) for cells in columns)
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    return frame.set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    names = list(dict.fromkeys(name for record in records for name in record))
    return frame_of(names, [[record.get(name) for record in records] for name in names])


def frame_of_arrow(table: Any) -> pd.DataFrame:
    """A stored index is a column like any other, as it would be in a CSV file."""
    pairs = zip(table.schema.names, table.columns, strict=True)
    columns = [each for name, column in pairs for each in _arrow_columns(name, column)]
    return frame_of([name for name, _ in columns], [cells for _, cells in columns])


def _convert(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        if any(hasattr(cells, "column_names") for cells in data.values()):
            raise TypeError(f"expected one table: choose among the splits {', '.join(map(str, data))}")
        return frame_of(list(data), [_without_tensor(cells) for cells in data.values()])
    if hasattr(data, "collect_schema"):  # Polars, whose lazy frames have no other way out
        return frame_of_arrow(data.lazy().collect().to_arrow())
    if hasattr(data, "with_format"):  # a dataset, which may be set to give tensors
        data = data.with_format("arrow")
        return frame_of_arrow(data[:]) if hasattr(data, "__len__") else data.with_format(None).to_pandas()
    if hasattr(data, "read_all"):
        return frame_of_arrow(data.read_all())
    if hasattr(data, "schema") and hasattr(data, "column_names"):
        return frame_of_arrow(data)
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    is_list = isinstance(data, Sequence) and not isinstance(data, str | bytes)
    if is_list and all(isinstance(row, Mapping) for row in data):
        return frame_of_records(data)
    raise TypeError(f"expected a DataFrame, Arrow table, dataset or list of dicts, not {type(data).__name__}")


def _arrow_columns(name: Any, column: Any) -> Iterator[tuple[Any, pd.Series]]:
    kind = str(column.type)
    if kind.startswith("struct"):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from _arrow_columns(f"{name}.{field.name}", inner)
    elif kind.startswith("dictionary"):
        yield from _arrow_columns(name, column.cast(column.type.value_type))
    elif kind.startswith("date"):  # not as Python's dates, which end with the year 9999
        yield name, _without_infinity(column.to_pandas(date_as_object=False))
    elif kind.startswith("time64"):  # not as Python's times, which have no nanoseconds
        yield name, column.cast("string").to_pandas()
    elif kind.startswith("timestamp"):
        yield name, _without_infinity(column.cast(f"timestamp[{column.type.unit}]").to_pandas())  # in UTC
    elif kind.startswith("map"):
        yield name, pd.Series([None if pairs is None else dict(pairs) for pairs in column.to_pylist()], dtype=object)
    else:
        yield name, column.to_pandas()


def _without_infinity(moments: pd.Series) -> pd.Series:
    values = moments.to_numpy()
    days = values.astype("datetime64[D]")
    return moments.mask((days < _FIRST_DAY) | (days > _LAST_DAY) | (np.abs(values.view(np.int64)) == _MAX_TICKS))


def _unusual_columns(frame: pd.DataFrame) -> Iterator[pd.Series]:
    """Those that may hold more than plain numbers and text."""
    for place, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_object_dtype(dtype) or (isinstance(dtype, pd.ArrowDtype) and dtype.kind != "U"):
            yield frame.iloc[:, place]


def _holds_records(cells: pd.Series) -> bool:
    return cells.dtype == object and dict in set(map(type, cells.to_numpy()))


def _flatten(name: Any, cells: pd.Series) -> Iterator[tuple[Any, pd.Series]]:
    if isinstance(cells.dtype, pd.ArrowDtype):
        for each in _arrow_columns(name, cells.array.__arrow_array__()):
            yield from _flatten(*each)
    elif _holds_records(cells):
        rest = pd.Series([None if isinstance(cell, dict) else cell for cell in cells], dtype=object)
        if rest.notna().any():
            yield name, rest
        for key, inner in frame_of_records([cell if isinstance(cell, dict) else {} for cell in cells]).items():
            yield from _flatten(f"{name}.{key}", inner)
    else:
        yield name, cells.reset_index(drop=True)


def _without_tensor(value: Any) -> Any:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value  # NumPy has no such type
        return value.numpy()[()] if value.ndim < 2 else value.tolist()
    return value


def cell_text(value: Any) -> str:
    """A cell as its owner would write it down."""
    if type(value) is str:
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    value = _without_tensor(value)
    return str(value.tolist() if isinstance(value, np.ndarray) and value.ndim else value)


def factorize(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The distinct spellings of a column, and a code for each cell."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        spellings, order = factorize(pd.Series(cells.cat.categories, dtype=cells.cat.categories.dtype))
        cells = pd.Series(np.array([*spellings[order], None], object)[cells.cat.codes], dtype=object)
    if cells.dtype.kind == "M":
        cells = _without_infinity(cells.dt.tz_convert(None) if cells.dt.tz else cells)
    if cells.dtype == object:
        return _factorize_objects(np.where(cells.isna(), MISSING, cells.to_numpy()).tolist())
    codes, distinct = pd.factorize(cells)
    narrow = distinct.dtype.kind == "f" and distinct.dtype != np.float64  # as Python's floats, they would grow tails
    written = list(map(cell_text, distinct.to_numpy(None if narrow else object)))
    if (codes < 0).any():
        written.append(MISSING)
    return np.array(written, dtype=object), (codes % max(1, len(written))).astype(np.int32)


def _factorize_objects(cells: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """By a dict, as pandas would take True for 1, end a text at its first NUL, and refuse a lone surrogate."""
    types = set(map(type, cells))
    if types != {str}:
        cells = list(map(str if types <= {str, int, float, bool} else cell_text, cells))
    places = {text: place for place, text in enumerate(dict.fromkeys(cells))}
    spellings = [text if text.isascii() else text.encode(errors="replace").decode() for text in places]
    return np.array(spellings, dtype=object), np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
