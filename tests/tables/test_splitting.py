"""Rows are copied as they were, in every format."""

import gzip
import io
import json
import sqlite3
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import people
from datasets import Dataset
from pyarrow import feather, parquet

from datumwise import DatumwiseError, read_records
from datumwise.tables.splitting import Original, beside, hold

FRAME = people(30)
EVERY_THIRD = np.arange(30) % 3 == 0


def split(source, output, **options):
    """Every third row is removed."""
    with ExitStack() as stack:
        original = Original(hold(source, stack), **options)
        original.check_outputs(output, beside(output))
        given = original.read()
        original.write(given, np.arange(given.table.n_rows) % 3 == 0, output, beside(output))
    return output, beside(output)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "written", "named"),
    [("", "utf-8", None), ("\ufeff", "utf-8", None), ("", "cp1252", "cp1252"), ("\ufeff", "utf-16-be", "utf-16")],
)
def test_text_is_copied_byte_for_byte(tmp_path, ending, mark, written, named):
    top, total = [f"{mark}Claims of 2024", "", "name;amount;note"], ["Total;435,00;"]
    rows = [f'=Zoë {i};{i},00;"one{ending * 2}two"' if i % 4 == 0 else f" Al {i} ;{i},00;007" for i in range(30)]
    (tmp_path / "t.txt").write_bytes(ending.join(top + rows + total).encode(written))
    kept, removed = split(tmp_path / "t.txt", tmp_path / "out.txt", encoding=named)
    assert kept.read_bytes() == ending.join([*top, *(rows[i] for i in range(30) if i % 3), *total]).encode(written)
    assert removed.read_bytes() == ending.join([*top, *rows[::3], ""]).encode(written)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst", ".zip"])
def test_outputs_are_compressed_as_named(tmp_path, suffix):
    FRAME.to_csv(tmp_path / "t.csv.gz", index=False)
    kept, removed = split(tmp_path / "t.csv.gz", tmp_path / f"out.csv{suffix}")
    assert removed.name == f"out.removed.csv{suffix}"
    assert (
        read_records(kept).to_numpy().tolist() == read_records(tmp_path / "t.csv.gz")[~EVERY_THIRD].to_numpy().tolist()
    )


def test_standard_input_is_copied_too(monkeypatch, tmp_path):
    lines = FRAME.to_csv(index=False).encode().splitlines(True)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"".join(lines))))
    assert gzip.decompress(split("-", tmp_path / "o.csv.gz")[1].read_bytes()) == b"".join(lines[:1] + lines[1::3])


def test_json_keeps_its_spelling(tmp_path):
    items = [f'{{"a": {i}.50, "b": {{"c": "\\u00e9\u2028{i}"}}}}' for i in range(30)]
    (tmp_path / "t.jsonl").write_text("\n".join(items) + "\n")
    (tmp_path / "t.json").write_text("[\n " + ",\n ".join(items) + "\n]")
    assert split(tmp_path / "t.jsonl", tmp_path / "o.jsonl")[1].read_text() == "\n".join(items[::3]) + "\n"
    assert split(tmp_path / "t.json", tmp_path / "o.json")[1].read_text() == "[\n " + ",\n ".join(items[::3]) + "\n]"
    (tmp_path / "wrapped.json").write_text(json.dumps({"data": list(map(json.loads, items))}))
    with pytest.raises(DatumwiseError, match="in this shape"):
        split(tmp_path / "wrapped.json", tmp_path / "none.json")
    assert not list(tmp_path.glob("*none*")) + list(tmp_path.glob(".partial*"))


@pytest.mark.parametrize(("suffix", "module"), [(".parquet", parquet), (".feather", feather)])
def test_arrow_types_and_metadata_are_kept(tmp_path, suffix, module):
    columns = {
        "long": pa.array([2**62 + i if i % 7 else None for i in range(30)]),
        "nested": pa.array([{"x": i, "y": [i, i]} for i in range(30)]),
        "narrow": pa.array(np.linspace(0, 1, 30, dtype=np.float32)),
    }
    write = parquet.write_table if module is parquet else feather.write_feather
    write(pa.table(columns, metadata={"owner": "lab"}), tmp_path / f"t{suffix}")
    table = module.read_table(tmp_path / f"t{suffix}")
    for path, rows in zip(
        split(tmp_path / f"t{suffix}", tmp_path / f"o{suffix}"), (~EVERY_THIRD, EVERY_THIRD), strict=True
    ):
        assert module.read_table(path).equals(table.filter(rows), check_metadata=True)


def test_a_dataset_becomes_one_file(tmp_path):
    FRAME.assign(site=["007"] * 15 + ["008"] * 15).to_parquet(tmp_path / "set", partition_cols=["site"])
    removed = pd.read_parquet(split(tmp_path / "set", tmp_path / "o.parquet")[1])
    assert (removed.income.tolist(), set(removed.site)) == (FRAME.income[::3].tolist(), {"007", "008"})
    with pytest.raises(DatumwiseError, match="part of the input"):
        split(tmp_path / "set", tmp_path / "set/o.parquet")


def test_a_sheet_keeps_its_values_and_their_types(tmp_path):
    rows = [[f"=A{i}", i / 7, datetime(2024, 1, 1 + i, 9, 30), "007", i % 2 == 0, None, i] for i in range(30)]
    book = openpyxl.Workbook()
    for row in [["Claims"], list("abcdefg"), *rows]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).data_type = "s"
    book.save(tmp_path / "t.xlsx")
    before, after = (
        openpyxl.load_workbook(path).active
        for path in (tmp_path / "t.xlsx", split(tmp_path / "t.xlsx", tmp_path / "o.xlsx")[1])
    )
    assert list(after.values) == list(before.values)[:2] + list(before.values)[2::3]
    assert after["A3"].data_type == "s"


def test_other_formats_are_written_as_their_records(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        FRAME[["age", "job", "income"]].to_sql("people", database, index=False)
    with pytest.raises(DatumwiseError, match=r"must end in \.csv"):
        split(tmp_path / "t.db", tmp_path / "o.db")
    for suffix, read in {"csv": pd.read_csv, "parquet": pd.read_parquet}.items():
        assert read(split(tmp_path / "t.db", tmp_path / f"o.{suffix}")[1]).income.tolist() == FRAME.income[::3].tolist()


def test_a_file_that_changes_meanwhile_is_refused(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv")
    original = Original(Path(tmp_path / "t.csv"))
    given = original.read()
    FRAME[::-1].to_csv(tmp_path / "t.csv")
    with pytest.raises(DatumwiseError, match="changed"):
        original.write(given, EVERY_THIRD, tmp_path / "a.csv", tmp_path / "b.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, Dataset.from_pandas, lambda frame: frame.to_dict("records"), dict]
)
def test_a_table_in_memory_keeps_its_type(convert):
    table = convert(FRAME[["age", "income"]])
    original = Original(hold(table, ExitStack()))
    part = original.take(original.read(), EVERY_THIRD)
    assert type(part) is type(table)
    assert read_records(part).income.tolist() == FRAME.income[::3].tolist()
