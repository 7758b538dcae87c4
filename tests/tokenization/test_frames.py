"""Tables of other libraries give the cells that their owner sees."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from datasets import Dataset

from tokenization_datumwise.table import Table

NESTED = pa.table(
    {
        "binary": [b"12.5", None],
        "address": [{"town": "Lund", "place": {"x": 1}}, None],
        "tags": [[1, 2], []],
        "price": [Decimal("1.50"), None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "took": pa.array([375, None], pa.duration("s")),
    }
)


def cells(data):
    return Table.of(data).to_frame().to_dict("list")


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        pl.from_arrow,
        pa.Table.to_pandas,
        pa.Table.to_pylist,
        pa.Table.to_pydict,
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_nested_and_binary_columns(convert):
    assert cells(convert(NESTED)) == {
        "binary": ["12.5", ""],
        "address.town": ["lund", ""],
        "address.place.x": ["1", ""],
        "tags": ["[1, 2]", "[]"],
        "price": ["1.5", ""],
        "kind": ["a", "b"],
        "took": ["375", ""],
    }


@pytest.mark.parametrize("convert", [lambda table: table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)])
def test_infinite_dates_are_missing_and_far_ones_are_read(convert):
    table = pa.table(
        {
            "day": pa.array([2**31 - 1, 1], pa.date32()),
            "tick": pa.array([2**63 - 1, 0], pa.timestamp("ns")),
            "zoned": pa.array([253402300799, 0], pa.timestamp("s", "Asia/Tokyo")),
        }
    )
    expected = {"day": ["", "1970-01-02"], "tick": ["", "1970-01-01"], "zoned": ["9999-12-31 23:59:59", "1970-01-01"]}
    assert cells(convert(table)) == expected
    assert cells(table.select(["zoned"]).to_pandas())["zoned"] == expected["zoned"]


def test_an_arrow_table_keeps_its_stored_index():
    frame = pd.DataFrame({"site": ["a", "b"], "mass": [1.5, 2]})
    assert cells(pa.Table.from_pandas(frame.set_index("site"))) == cells(frame)


def test_tensors_are_their_numbers():
    columns = {"mass": [14.23, 0.000012], "count": [1, 2]}
    dataset = Dataset.from_dict(columns).with_format("torch")
    streamed = dataset.to_iterable_dataset().with_format("torch")
    tensors = {name: torch.tensor(values) for name, values in columns.items()}
    for data in dataset, dataset[:], list(dataset), streamed, tensors:
        assert cells(data) == {"mass": ["14.23", "0.000012"], "count": ["1", "2"]}


def test_text_that_pandas_cannot_hash():
    records = [{"a\ud800": value} for value in ("x\ud800", "y\x001", "y\x002", 3, np.nan)]
    assert cells(records) == {"a?": ["x?", "y\x001", "y\x002", "3", ""]}
