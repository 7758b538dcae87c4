import gzip

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import people
from datasets import Dataset

from datumwise import DatumwiseError
from datumwise.tables import read_frame, read_table, write_frame
from tokenization_datumwise.choice import choose_columns

FRAME = people(80)
CLEAN = FRAME.to_csv(index=False)
SAVED = {
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Members, as of May\n\n" + CLEAN,
    "padded title": "Members,,,,,\n,,,,,\n" + CLEAN,
    "units": CLEAN.replace("\n", "\nyears,,EUR,m,,\n", 1),
    "delimiter hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": CLEAN.replace("\n", "\n\n", 3) + ",,,,,\n \n",
    "saved index": FRAME.to_csv(),
    "R's row names": FRAME.to_csv(index_label=False),
    "other spellings": FRAME.to_csv(index=False, na_rep="NULL", float_format="%.4f", date_format="%d/%m/%Y").upper(),
    "totals": CLEAN + ",Total,3900000,,,\n",
    "no final newline": CLEAN.rstrip(),
}


def content(source, **options):
    return {
        column.name: column.values[column.codes].tolist()
        for column in choose_columns(read_table(source, **options)).columns
    }


@pytest.mark.parametrize("way", SAVED)
def test_how_a_file_was_saved_does_not_matter(tmp_path, way):
    (tmp_path / "t.csv").write_bytes(SAVED[way].encode())
    assert content(tmp_path / "t.csv") == content(FRAME)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        Dataset.from_pandas,
        lambda frame: frame.to_dict("records"),
        pd.DataFrame.convert_dtypes,
    ],
)
def test_in_memory_tables_agree(convert):
    assert content(convert(FRAME)) == content(FRAME.astype({"height": "float32"}))


def test_compression_and_a_named_encoding(tmp_path):
    frame = FRAME.assign(town="K\u00f6ln")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode("cp1252")))
    assert content(tmp_path / "t.csv.gz", encoding="cp1252") == content(frame)


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False, header=False)
    assert len(read_frame(tmp_path / "t.csv")) == len(FRAME)


def test_repeated_names_and_a_huge_cell(tmp_path):
    (tmp_path / "t.csv").write_text("a,a,\n1,2," + "x" * 3_000_000 + "\n3,4,y\n")
    table = read_table(tmp_path / "t.csv")
    assert [column.label for column in table.columns] == ["a (column 1)", "a (column 2)", "(column 3)"]
    assert table.n_rows == 2


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", b"a,b\n1,2\n3,4\n5,6,7\n", "row 4 has 3 fields"),
        ("t.csv", CLEAN[:-25].encode(), "cut off"),
        ("t.csv", b'a,b\n1,x\n2,"y\n3,z\n', "never closed"),
        ("t.csv", "a,b\n1,K\u00f6ln\n".encode("cp1252"), "--encoding"),
        ("t.csv", b"PAR1\0\0\0", "binary"),
        ("t.csv", b'{"a": 1, "b": 2}\n{"a": 1, "b": 2}\n', "JSON"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-40], "damaged"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DatumwiseError, match=cause):
        read_frame(tmp_path / name)


def test_formulas_are_written_as_text(tmp_path):
    write_frame(pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+cmd|x", "-2.5", "-"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+cmd|x", "-2.5", "-"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "t.parquet").write_text("old")
    with pytest.raises(pa.ArrowException):
        write_frame(pd.DataFrame({"a": [1, "x"]}), tmp_path / "t.parquet")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_carriage_return_in_a_cell_survives_writing(tmp_path):
    frame = pd.DataFrame({"note": ["one\rtwo", "three"], "n": ["1", "2"]})
    write_frame(frame, tmp_path / "t.csv")
    assert read_frame(tmp_path / "t.csv").to_dict() == frame.to_dict()
