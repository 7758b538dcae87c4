import bz2
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import people
from datasets import Dataset, DatasetDict
from test_tables import CLEAN, FRAME, content

import datumwise
from datumwise import DatumwiseError
from datumwise.cli.main import main
from datumwise.tables import limits, read_frame

CODES = FRAME.assign(zip=[f"{500 + i % 9:05}" for i in range(80)], surname=["Null", "None", "Roe", "Doe"] * 20)
WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path),
    "t.TSV.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "t.csv.bz2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv().encode())),
    "t.csv.xz": lambda frame, path: path.write_bytes(lzma.compress(frame.to_csv().encode())),
    "t.csv.zip": lambda frame, path: frame.to_csv(path),
    "t.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "t.parquet": lambda frame, path: frame.set_axis(frame.index[::-1] * 3).to_parquet(path),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.ndjson.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.json": lambda frame, path: frame.to_json(path, orient="records", indent=1, date_format="iso"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_cells(tmp_path, name):
    WRITERS[name](CODES, tmp_path / name)
    cells = content(tmp_path / name)
    assert cells == content(CODES)
    assert (cells["zip"][1], cells["surname"][:2]) == ("00501", ["null", "none"])


def test_lazy_and_streamed_tables():
    arrow = pa.Table.from_pandas(FRAME)
    for table in pl.from_arrow(arrow).lazy(), arrow.to_reader(), Dataset(arrow).to_iterable_dataset():
        assert content(table) == content(FRAME)
    with pytest.raises(TypeError, match="splits train"):
        read_frame(DatasetDict(train=Dataset(arrow)))


def test_a_sheet_is_chosen_only_where_there_is_no_doubt(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Blank")
        FRAME.to_excel(writer, sheet_name="2024", index=False, startrow=2)
        writer.sheets["2024"]["A1"] = "Members, as of May"
        FRAME[:30].to_excel(writer, sheet_name="Old")
        pd.DataFrame({"About": ["Made in May"]}).to_excel(writer, sheet_name="Read me")
    with pytest.raises(DatumwiseError, match=r"--sheet: 2024, Old$"):
        read_frame(path)
    with pytest.raises(DatumwiseError, match="no sheet 'New': choose from Blank, 2024, Old"):
        read_frame(path, sheet="New")
    assert [len(read_frame(path, sheet=sheet)) for sheet in ("2024", "old", 2, "3")] == [80, 30, 80, 30]
    workbook = openpyxl.load_workbook(path)
    workbook["Old"].sheet_state = "hidden"
    workbook.save(path)
    assert content(path) == content(FRAME)


def test_json_keys_may_be_nested_late_or_of_mixed_type(tmp_path):
    records = [{"a": {"b": 1}, "c": "x\u2028y"}, {"a": {"b": "two"}, "late": 2.5}]
    (tmp_path / "t.jsonl").write_text(
        "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in records), "utf-8"
    )
    assert content(tmp_path / "t.jsonl") == {"a.b": ["1", "two"], "c": ["x y", ""], "late": ["", "2.5"]}


def two_files():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in "a.csv", "b.csv", "__MACOSX/._a.csv":
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def workbook(frame):
    frame.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


BAD = {
    "empty.xlsx": (b"", "the file is empty"),
    "blank.xlsx": (workbook(pd.DataFrame()), "the workbook is empty"),
    "header.xlsx": (workbook(FRAME[:0]), "no rows"),
    "cut.xlsx": (workbook(FRAME)[:-200], "damaged"),
    "text.xls": (CLEAN.encode(), "not a workbook"),
    "header.parquet": (FRAME[:0].to_parquet(), "no rows"),
    "cut.parquet": (FRAME.to_parquet()[:-9], "cut off"),
    "cut.jsonl": (b'{"a": 1}\n\n{"a": 2, "b', "line 3 is cut off"),
    "lists.jsonl": (b'{"a": 1}\n2\n', "record 2 is not a JSON object"),
    "deep.json": (b"[" * 100_000, "nested too deeply"),
    "cut.csv.xz": (lzma.compress(CLEAN.encode())[:-30], "damaged"),
    "two.zip": (two_files(), "holds 2 files"),
    "workbook.csv": (workbook(FRAME), "--format"),
    "wide.csv": (b"a," * 25_000 + b"a\n" + b"1," * 25_000 + b"1\n", "25,001 columns; the limit is 25,000"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line(capsys, tmp_path, name):
    (tmp_path / name).write_bytes(BAD[name][0])
    assert main(["detect", str(tmp_path / name)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert BAD[name][1] in line


def test_a_cell_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELL", 99)
    with pytest.raises(DatumwiseError, match="a cell of job has 100 characters"):
        datumwise.detect(FRAME.assign(job="x" * 100))


def test_standard_input_and_folders(monkeypatch, capsys, tmp_path, checkpoint):
    (tmp_path / "below").mkdir()
    for name in "a.csv", "below/b.parquet", "below/~$b.xlsx", ".c.csv", "notes.txt":
        (tmp_path / name).write_bytes(FRAME.to_parquet() if name.endswith("parquet") else CLEAN.encode())
    for data, arguments in (CLEAN.encode(), [str(tmp_path)]), (workbook(FRAME), ["--format=excel"]):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert main(["detect", "-", *arguments, "--json", "--model", checkpoint]) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [each.pop("file") for each in results] == [
        "-",
        str(tmp_path / "a.csv"),
        str(tmp_path / "below/b.parquet"),
        "-",
    ]
    assert results == [results[0]] * 4


def test_awkward_columns_are_scored_or_named(tmp_path):
    frame = people(300).assign(
        never=None,
        late=[None] * 297 + [1.5, 2, 3],
        key=[f"K-{i * 7919:x}" for i in range(300)],
        comment=[f"the customer called about order {i}" for i in range(300)],
        huge=["x" * 1_000_000] + ["y"] * 299,
    )
    frame.rename(columns={"job": "age", "member": ""}).to_csv(tmp_path / "t.csv", index=False)
    result = datumwise.detect(tmp_path / "t.csv")
    assert result.ignored_columns == {"never": "empty", "key": "identifier", "comment": "free text"}
    assert (result.n_columns, bool(result.p_value)) == (8, True)


def test_300_000_categories(tokenizer):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": [f"s{i // 2}" for i in range(600_000)], "size": rng.integers(9, size=600_000)})
    sample = tokenizer.profile(frame).sample
    assert (sample.n_rows, len(sample.columns)) == (pytest.approx(2000, abs=5), 2)
