"""Files as people lay them out: what is a record, what is not, and on which line each stands."""

import bz2
import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from test_tables import CLEAN, FRAME, content

from datumwise import DatumwiseError
from datumwise.tables import read_frame, read_input, read_records
from tokenization_datumwise.table import Table

HEADER, *ROWS = CLEAN.splitlines()
GAPS = FRAME[["job", "age", "income", "joined", "height"]]  # the last column has gaps
NUMBERS = FRAME[["age", "income", "height"]]


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


def save(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content.encode())
    return tmp_path / name


def statistic(label, name):
    values = getattr(NUMBERS, name)().round(2)
    return f"{values.age},{label},{values.income},{values.height},,"


# What is added to the clean file, and the first and last line and the reason of each run that is passed over.
EXTRA_LINES = {
    "title with commas": (text("Members, by age, as of May", HEADER, *ROWS), [(1, 1, "title")]),
    "export details": (text("By,Ann,on,May 2", "Rows,80,,", "", HEADER, *ROWS), [(1, 2, "title")]),
    "long preamble": (text(*['# made with "tool, version 2'] * 400, HEADER, *ROWS), [(1, 400, "title")]),
    "long prose": (text(*["Read me first"] * 399, "Thanks, Ann", "Data", HEADER, *ROWS), [(1, 401, "title")]),
    "footnote with many commas": (CLEAN + "Data from A, B, C, D, E, F, and G\n", [(82, 82, "note")]),
    "odd delimiter hint": ("sep=§\n" + CLEAN.replace(",", "§"), [(1, 1, "title")]),
    "a lone unit": (text(HEADER, ",,,m,,", *ROWS), [(2, 2, "units")]),
    "dashes for units": (text(HEADER, "-,,-,-,,", *ROWS), [(2, 2, "units")]),
    "survey export": (
        text(HEADER, "How old?,Your job?,Pay?,How tall?,A member?,Since?", '"{""ImportId"":""Q""}",' * 5 + "x", *ROWS),
        [(2, 3, "header")],
    ),
    "two files in one": (
        text(HEADER, *ROWS[:40], "\ufeff" + HEADER.upper(), *ROWS[40:]),
        [(42, 42, "repeated header")],
    ),
    "two files with units": (
        text(HEADER, "years,,EUR,m,,", *ROWS[:40], HEADER, "years,,EUR,m,,", *ROWS[40:]),
        [(2, 2, "units"), (43, 43, "repeated header"), (44, 44, "units")],
    ),
    "mean and deviation": (
        text(HEADER, *ROWS, statistic("Mean", "mean"), statistic("SD", "std")),
        [(82, 83, "summary")],
    ),
    "deviation alone": (text(HEADER, *ROWS, statistic("SD", "std")), [(82, 82, "summary")]),
    "label among numbers": (text(HEADER, *ROWS, "Average,,49000,1.7,,"), [(82, 82, "summary")]),
    "sums without a label": (text(HEADER, *ROWS, statistic("", "sum")), [(82, 82, "summary")]),
    "footnotes": (text(HEADER, *ROWS, "", "* estimated", "Source: the register, 2024"), [(83, 84, "note")]),
    "footnote without a line end": (CLEAN + "Prepared by the office", [(82, 82, "note")]),
    "comment among records": (text(HEADER, *ROWS[:9], "# checked, twice", *ROWS[9:]), [(11, 11, "note")]),
    "heading among records": (text(HEADER, *ROWS[:9], "Second wave,,,,,", *ROWS[9:]), [(11, 11, "note")]),
}


@pytest.mark.parametrize("way", EXTRA_LINES)
def test_lines_that_are_no_records_are_passed_over_and_listed(tmp_path, way):
    saved, expected = EXTRA_LINES[way]
    path = save(tmp_path, saved)
    assert content(path) == content(FRAME)
    assert [(run["first"], run["last"], run["reason"]) for run in read_input(path).passed_over] == expected


@pytest.mark.parametrize("way", ["survey export", "two files with units", "mean and deviation", "label among numbers"])
def test_in_a_frame_such_rows_are_emptied_and_the_others_keep_their_places(way):
    saved, runs = EXTRA_LINES[way]
    frame = pd.read_csv(io.StringIO(saved))
    extra = [line - 2 for first, last, _ in runs for line in range(first, last + 1)]
    for table in Table.of(frame), read_input(frame).table:
        assert np.flatnonzero(table.blank_rows()).tolist() == extra
        assert table.to_frame().drop(extra).to_dict("list") == Table.of(FRAME).to_frame().to_dict("list")


@pytest.mark.parametrize(
    "row",
    [
        ["Max", 31, 40000, 1.8],
        ["SD", 31, None, 1.8],
        ["Mean", 31, 40000, 1.8],
        ["Total", 31, 40000, 1.8],
        ["Average Joe", 31, None, None],
        ["Bank of New York", None, None, None],
        ["Ann", "unknown", "unknown", "unknown"],
        ["Ann", "<18", "refused", None],
        [None, *NUMBERS.median()],
    ],
)
@pytest.mark.parametrize("place", [0, 80])
def test_an_odd_record_is_still_a_record(tmp_path, row, place):
    rows = [[f"Name {i}", *cells] for i, cells in enumerate(NUMBERS.values.tolist())]
    frame = pd.DataFrame([*rows[:place], row, *rows[place:]], columns=["name", *NUMBERS])
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in frame, tmp_path / "t.csv":
        assert len(read_frame(source)) == 81


@pytest.mark.parametrize("decimals", [0, 3])
def test_the_rows_of_describe_are_no_records(decimals):
    named = NUMBERS.rename(index="Name {}".format)
    for statistics in named.describe(), named.agg(["mean"]):
        assert len(read_frame(pd.concat([named, statistics.round(decimals)]).reset_index())) == 80


@pytest.mark.parametrize(
    "saved",
    [
        GAPS.to_csv(index=False).replace(",\n", "\n"),
        GAPS.to_csv(index=False).replace("\n", ",\n", 1),
        GAPS.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
        GAPS.to_csv(index=False).replace("\n", ",,\n").replace(",,\n", "\n", 1),
        GAPS.to_csv(index=False, sep=" ", na_rep="NA"),
        GAPS.to_string(index=False),
        GAPS.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
        GAPS.to_csv(index=False, quoting=csv.QUOTE_ALL, quotechar="'"),
    ],
    ids=["short rows", "header's end", "rows' ends", "two ends", "spaces", "aligned", "spaced quotes", "single quotes"],
)
def test_ordinary_dialects(tmp_path, saved):
    assert content(save(tmp_path, saved)) == content(GAPS)


@pytest.mark.parametrize("place", [3, 350])
@pytest.mark.parametrize("quoting", [{"quotechar": "'"}, {"doublequote": False, "escapechar": "\\"}])
def test_one_cell_in_other_quotes(tmp_path, quoting, place):
    frame = pd.DataFrame({"n": range(400), "note": "ok", "m": 2})
    frame.loc[place, "note"] = 'a "b", c'
    assert read_frame(save(tmp_path, frame.to_csv(index=False, **quoting))).note.tolist() == frame.note.tolist()


@pytest.mark.parametrize("quotes", [{20: '"tall', 60: '5 ft 9"'}, {0: '"tall', 1: '"short'}, {79: '"tall'}])
def test_stray_quotes_swallow_no_rows(tmp_path, quotes):
    notes = [quotes.get(row, "ok") for row in range(80)]
    path = save(tmp_path, FRAME.assign(note=notes).to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE))
    assert read_frame(path).note.tolist() == notes


def test_a_table_of_text_has_a_title_and_a_repeated_header_too(tmp_path):
    frame = FRAME[["job", "member"]].assign(town=["Lund", "Oslo"] * 40)
    saved = "Survey,wave 2\n" + frame.to_csv(index=False) * 2
    assert content(save(tmp_path, saved)) == content(pd.concat([frame, frame]))


def test_without_a_header_a_sparse_first_record_is_no_title(tmp_path):
    assert len(read_frame(save(tmp_path, text("52,,,,,", *ROWS)))) == 81


def test_a_word_after_an_empty_line_is_no_new_header(tmp_path):
    saved = text("name,mark", "Ann,3", "", "Bob,absent", *["Cy,4"] * 20)
    assert read_frame(save(tmp_path, saved)).name.tolist()[:3] == ["Ann", "Bob", "Cy"]


def test_lists_in_cells_are_no_columns(tmp_path):
    frame = pd.DataFrame({"n": map(str, range(30)), "picks": "1;2;3"})
    assert read_frame(save(tmp_path, frame.to_csv(index=False))).to_dict() == frame.to_dict()


@pytest.mark.parametrize("header", ["town,2020,2021", "town,2024-01-01,2024-02-01", "town,18-24,25-34", "#,a,b"])
def test_names_may_look_like_values_or_comments(tmp_path, header):
    assert list(read_frame(save(tmp_path, text(header, *["Lund,5,7"] * 9)))) == header.split(",")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (text(HEADER, *ROWS, "52,Cle"), "row 82 has 2 fields"),
        (GAPS.to_csv(index=False).replace(",\n", "\n") + "Clerk,5", "row 82 has 2 fields"),
        (text(HEADER, *ROWS[:9], "Clerk,41000,1.7,True,2020-01-01", *ROWS[9:]), "row 11 has 5 fields"),
        (
            text(HEADER, *ROWS, "job,age,income,height,member,joined", "Clerk,50,1,2,True,"),
            "line 82 is a second header",
        ),
    ],
)
def test_a_damaged_file_is_still_refused(tmp_path, saved, cause):
    with pytest.raises(DatumwiseError, match=cause):
        read_input(save(tmp_path, saved))


def test_an_endless_line_meets_the_limit(monkeypatch, tmp_path):
    monkeypatch.setattr("datumwise.tables.streams._BLOCK", 100)
    monkeypatch.setattr("datumwise.tables.delimited.MAX_CELL", 1000)
    (tmp_path / "t.csv.bz2").write_bytes(bz2.compress(b"a" * 10_000))
    with pytest.raises(DatumwiseError, match="a row is longer than the limit of 1,000"):
        read_input(tmp_path / "t.csv.bz2")


def test_lines_are_those_of_an_editor(tmp_path):
    path = save(tmp_path, 'Title\r\n\r\na,b\r\n1,"x\r\ny"\r\n\r\n,\r\n2,z\r\n3,z')
    assert read_records(path).index.tolist() == read_input(path).lines.tolist() == [4, 8, 9]
    assert read_input(save(tmp_path, '{"a": 1}\n\n{"a": 2}\n', "t.jsonl")).lines.tolist() == [1, 3]
    FRAME.assign(job="two\nlines").to_excel(tmp_path / "t.xlsx", startrow=3, startcol=2, index=False)
    assert read_input(tmp_path / "t.xlsx").lines.tolist() == [*range(5, 85)]


@pytest.mark.parametrize("name", ["t.xlsx", "t.ods"])
def test_merged_cells_hold_their_value_in_each_row(tmp_path, name):
    frame = FRAME.sort_values(["job", "member"])
    frame.set_index(["job", "member", "age"]).to_excel(tmp_path / name)
    assert content(tmp_path / name) == content(frame)


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv"])
def test_a_header_of_two_rows_gives_one_name_to_each_column(tmp_path, name):
    frame = pd.concat({"May": NUMBERS, "June": NUMBERS + 1}, axis=1).rename_axis("case")
    (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(tmp_path / name)
    records = read_frame(tmp_path / name)
    assert list(records) == ["case", *(f"{month} {column}" for month, column in frame)]
    assert len(records) == 80


def test_a_stray_cell_in_a_sheet_is_passed_over_or_named(tmp_path):
    FRAME.to_excel(path := tmp_path / "t.xlsx", index=False)
    workbook = openpyxl.load_workbook(path)
    workbook.active["AZ900"] = workbook.active["B2000"] = "x"
    workbook.save(path)
    assert content(path) == content(FRAME)
    assert [run["first"] for run in read_input(path).passed_over] == [900, 2000]
    workbook.active["XFD1048576"] = "x"
    workbook.save(path)
    with pytest.raises(DatumwiseError, match="far from its table, at XFD1048576"):
        read_input(path)


@pytest.mark.parametrize("shown", ["dd/mm/yyyy", "mmm-yy", "[$-409]d-mmm-yy;@", "DD.MM.YYYY", 'yyyy"y"m"m"'])
def test_a_serial_number_with_a_date_format_is_a_date(tmp_path, shown):
    workbook = openpyxl.Workbook()
    workbook.active.append(["day"])
    workbook.active.append([41941])
    workbook.active["A2"].number_format = shown
    workbook.save(tmp_path / "t.xlsx")
    assert content(tmp_path / "t.xlsx") == {"day": ["2014-10-29"]}
