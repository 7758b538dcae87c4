"""A file that is read in parts and kept on disk gives what the same table gives in memory."""

import csv
import io
import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import people
from hypothesis import given
from hypothesis import strategies as st
from test_formats import CODES, WRITERS
from test_tables import FRAME, SAVED, content

import datumwise
from datumwise import DatumwiseError
from datumwise.checkpoints import BUNDLED
from datumwise.cli.main import main
from datumwise.tables import list_tables, read_frame, read_input
from datumwise.tables.delimited import parse_delimited
from datumwise.tables.storage import StoredTable
from tokenization_datumwise.choice import choose_columns


@pytest.fixture
def small_parts(monkeypatch):
    for name, size in {
        "streams._BLOCK": 500,
        "reading._PART_CELLS": 50,
        "reading._PARTS_IN_MEMORY": 1,
        "records._BATCH_ROWS": 9,
        "spreadsheets._BLOCK": 17,
        "parquet._BATCH_CELLS": 1,
    }.items():
        monkeypatch.setattr(f"datumwise.tables.{name}", size)


def stored_content(path):
    table = choose_columns(read_input(path).table)
    assert isinstance(table, StoredTable)
    return {column.name: column.values[column.codes].tolist() for column in table.take(np.arange(table.n_rows)).columns}


@pytest.mark.parametrize("way", SAVED)
def test_how_a_long_file_was_saved_does_not_matter(small_parts, tmp_path, way):
    (tmp_path / "t.csv").write_bytes(SAVED[way].encode())
    assert stored_content(tmp_path / "t.csv") == content(FRAME)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_can_be_long(small_parts, tmp_path, name):
    WRITERS[name](CODES, tmp_path / name)
    assert stored_content(tmp_path / name) == content(CODES)


def test_the_last_rows_can_decide_how_the_first_are_read(small_parts, tmp_path):
    frame = pd.DataFrame(
        {
            "day": ["01/02/2024"] * 199 + ["13/02/2024"],
            "amount": ["1,234"] * 199 + ["2,5"],
            "size": ["none"] * 100 + ["4"] * 99 + ["large"],
            "gaps": ["null"] * 150 + ["7"] * 50,
            "line": [*range(199), 0],
            "counter": range(200),
            "late": [None] * 198 + ["x", "y"],
            "remark": ["fine"] * 90 + [f"parcel {i} came too late" for i in range(110)],
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row.dropna().to_dict()) + "\n" for _, row in frame.iterrows()))
    expected = content(frame)
    assert stored_content(tmp_path / "t.csv") == stored_content(tmp_path / "t.jsonl") == expected
    assert {name: cells[0] for name, cells in expected.items()} == {
        "day": "2024-02-01",
        "amount": "1.234",
        "size": "none",
        "gaps": "",
        "line": "0",
        "late": "",
    }


@given(
    rows=st.lists(st.tuples(*[st.text('a,"\n\r ', max_size=5).map("x{}".format)] * 2), min_size=1, max_size=6),
    cuts=st.sets(st.integers(1, 20)),
)
def test_a_block_may_end_inside_a_quoted_cell(rows, cuts):
    csv.writer(text := io.StringIO()).writerows([("left", "right"), *rows])
    lines = list(io.StringIO(text.getvalue(), newline=""))
    edges = sorted({0, len(lines)} | {cut for cut in cuts if cut < len(lines)})
    blocks = ("".join(lines[start:end]) for start, end in pairwise(edges))
    assert list(pd.concat(parse_delimited(blocks, ",")).itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(("end", "cause"), [("1,2,3\n", "row 302 has 3 fields"), ('1,"x\n2,y\n', "opened in row 302")])
def test_a_late_fault_is_placed(small_parts, tmp_path, end, cause):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,x\n" * 300 + end)
    with pytest.raises(DatumwiseError, match=cause):
        read_input(tmp_path / "t.csv")


def test_total_is_a_value_if_an_early_row_has_it(small_parts, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\nTotal,1\n" + "part,2\n" * 300 + "Total,3\n")
    assert len(read_frame(tmp_path / "t.csv")) == 302


def test_a_header_may_be_very_long(tmp_path):
    names = [f"a_gene_with_a_long_name_{i}" for i in range(6000)]
    (tmp_path / "t.csv").write_text(",".join(names) + ("\n" + ",".join("1" * 6000)) * 2)
    assert list(read_frame(tmp_path / "t.csv")) == names


@pytest.mark.parametrize("name", BUNDLED)
def test_the_whole_result_is_the_same_from_disk(monkeypatch, tmp_path, name):
    frame = pd.concat([people(2300), people(200)]).assign(id=range(2500), same="x", site=["Lund", "Oslo"] * 1250)
    frame.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr("modeling_datumwise.scoring._CHUNK_CELLS_WITH_PROFILE", 4000)
    options = {"model": name, "by": "site", "reference": tmp_path / "t.csv" if name == "datumwise-table" else None}
    expected = datumwise.detect(tmp_path / "t.csv", **options)
    monkeypatch.setattr("datumwise.tables.streams._BLOCK", 9000)
    monkeypatch.setattr("datumwise.tables.reading._PART_CELLS", 1000)
    assert isinstance(read_input(tmp_path / "t.csv").table, StoredTable)
    result = datumwise.detect(tmp_path / "t.csv", **options)
    assert (result.to_dict(), result.details) == (expected.to_dict(), expected.details)
    np.testing.assert_array_equal(result.row_scores, expected.row_scores)


@pytest.mark.parametrize("name", ["r.csv", "r.csv.gz", "r.parquet"])
def test_row_scores_are_written_in_parts(monkeypatch, tmp_path, checkpoint, name):
    monkeypatch.setattr("datumwise.report.scores._WRITTEN_ROWS", 30)
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    assert main(["detect", *[str(tmp_path / "t.csv")] * 2, "--model", checkpoint, "--rows", str(tmp_path / name)]) == 0
    assert read_frame(tmp_path / name).row.astype(int).tolist() == [*range(80)] * 2


@pytest.mark.parametrize(
    "names",
    [
        ["t/part-0.parquet", "t/part-1.parquet"],
        ["t/train-00000-of-00002.parquet", "t/train-00001-of-00002.parquet"],
        ["t.parquet/a.parquet", "t.parquet/b.parquet"],
    ],
)
def test_the_files_of_a_parquet_dataset_are_one_table(tmp_path, names):
    folder = (tmp_path / names[0]).parent
    folder.mkdir()
    FRAME[:30].to_parquet(tmp_path / names[0])
    FRAME[30:].iloc[:, ::-1].to_parquet(tmp_path / names[1])
    assert list_tables(tmp_path) == [folder]
    assert content(folder) == content(FRAME)
    assert main(["detect", str(folder), "--rows", str(tmp_path / names[1])]) == 2
    FRAME[30:].drop(columns="age").to_parquet(tmp_path / names[1])
    with pytest.raises(DatumwiseError, match="differ in the column age"):
        read_frame(folder)


def test_partitions_give_their_rows_a_cell(tmp_path):
    frame = FRAME.assign(town=["00501"] * 20 + ["New York"] * 40 + [None] * 20)
    pa.parquet.write_to_dataset(pa.Table.from_pandas(frame), tmp_path, ["town"])
    assert content(tmp_path) == content(frame)


def test_other_parquet_files_stay_apart_unless_told(tmp_path):
    for name in "real.parquet", "twin.parquet":
        FRAME.to_parquet(tmp_path / name)
    assert len(list_tables(tmp_path)) == 2
    assert len(read_frame(tmp_path, format="dataset")) == 160
