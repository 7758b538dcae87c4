"""R's `.rds` and `.rda` files. They are parsed, and nothing in them is run."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import rdata

from tokenization_datumwise.dates import DAY, HOUR, MINUTE

from .source import Source, choose_table

_SECONDS_IN = {"secs": 1, "mins": MINUTE, "hours": HOUR, "days": DAY, "weeks": 7 * DAY}
_MAX_SECONDS = 1e12  # beyond the year 9999, and within what 64 bits of microseconds can count


def read_r(source: Source) -> Iterator[pd.DataFrame]:
    """A data frame or a matrix, alone or among other objects. Row names are a column, unless they are numbers."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about each class that is read as its parent class, such as a tibble
        parsed = rdata.parser.parse_data(source.stream.read())
        content = rdata.conversion.convert(parsed, _CONSTRUCTORS, default_encoding=source.encoding or "utf-8")
    tables = dict(_tables(content, ""))
    frame = tables[choose_table({name: table.shape for name, table in tables.items()}, source.sheet)]
    if not pd.api.types.is_numeric_dtype(frame.index) and not frame.index.astype(str).str.isdigit().all():
        frame = frame.reset_index(names="row.names", allow_duplicates=True)
    yield frame


def _tables(content: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(content, pd.DataFrame):
        yield name, content
    elif getattr(content, "ndim", None) == 2:
        yield name, content.to_pandas() if hasattr(content, "to_pandas") else pd.DataFrame(content)
    elif isinstance(content, dict | list):
        for key, inner in content.items() if isinstance(content, dict) else enumerate(content, start=1):
            yield from _tables(inner, f"{name}${key}" if name else str(key))


def _microseconds(values: Any, seconds_each: float) -> np.ndarray:
    seconds = np.ma.filled(np.ma.asarray(values).astype(float), np.nan) * seconds_each
    return np.where(np.abs(seconds) < _MAX_SECONDS, np.round(seconds * 1e6), np.nan).astype("timedelta64[us]")


def _dates(values: Any, _: Mapping[str, Any]) -> np.ndarray:
    return np.datetime64(0, "us") + _microseconds(values, DAY)


def _moments(values: Any, _: Mapping[str, Any]) -> np.ndarray:
    return np.datetime64(0, "us") + _microseconds(values, 1)


def _durations(values: Any, attributes: Mapping[str, Any]) -> pd.TimedeltaIndex:
    return pd.TimedeltaIndex(_microseconds(values, _SECONDS_IN[attributes["units"][0]]))


def _long_integers(values: np.ndarray, _: Mapping[str, Any]) -> Any:
    """The package bit64 keeps them in the bits of doubles, with the least one for NA."""
    numbers = values.astype(np.float64).view(np.int64)
    return pd.arrays.IntegerArray(numbers, numbers == np.iinfo(np.int64).min)


def _labelled(values: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that the package haven took from Stata, SPSS or SAS."""
    cells = pd.Series(np.ma.asarray(values).tolist(), dtype=object)
    missing = cells.isin(list(attributes.get("na_values", ())))
    if "na_range" in attributes:
        missing |= pd.to_numeric(cells).between(*attributes["na_range"])
    codes: Any = attributes.get("labels")
    labels = (
        dict(zip(codes.values.tolist(), codes["dim_0"].values.tolist(), strict=True)) if hasattr(codes, "dims") else {}
    )
    return pd.array([None if gap else labels.get(cell, cell) for cell, gap in zip(cells, missing, strict=True)], object)


_CONSTRUCTORS = {
    **rdata.conversion.DEFAULT_CLASS_MAP,
    "Date": _dates,
    "POSIXct": _moments,
    "difftime": _durations,
    "integer64": _long_integers,
    "haven_labelled": _labelled,
}
