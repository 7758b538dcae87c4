"""The files of statistics programs and databases, the shapes of JSON, and Parquet's odd corners."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import rdata
from pyarrow import ipc, parquet
from test_tables import FRAME, content

from datumwise import DatumwiseError
from datumwise.tables import list_tables, read_frame, read_input


def to_sqlite(frame, path, name="people"):
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql(name, database, index=False)


def to_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


def for_r(frame):
    """The library writes no dates."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).astype("string[python]")
    return frame.assign(**{name: texts[name] for name in texts})


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.json": lambda frame, path: frame.to_json(path, date_format="iso"),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.arrow": to_stream,
    "t.dta": lambda frame, path: pyreadstat.write_dta(frame, path),
    "t.sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "t.rds": lambda frame, path: rdata.write_rds(path, for_r(frame)),
    "t.RData": lambda frame, path: rdata.write_rda(path, {"people": for_r(frame), "seed": np.array([1])}),
    "t.db": to_sqlite,
}
WORDS = [
    "Lund",
    "a, b",
    'say "hi"',
    "x;y",
    "two\nlines",
    "tab\there",
    "O'Neil",
    "Köln",
    "#1",
    "Total",
    "Mean",
    "N",
    "a|b",
]


def random_table(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(8, 40)
    makers = [
        lambda: rng.integers(-50, 5000, n_rows),
        lambda: rng.normal(0, 10 ** rng.uniform(-2, 5), n_rows).round(rng.integers(5)),
        lambda: rng.choice(rng.choice(WORDS, 3), n_rows),
        lambda: pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(10**9, size=n_rows), unit="s"),
    ]
    columns = [pd.Series(makers[kind]()) for kind in rng.integers(len(makers), size=rng.integers(2, 7))]
    with_gaps = [columns[0], *(cells.mask(rng.random(n_rows) < rng.choice([0, 0.3])) for cells in columns[1:])]
    return pd.DataFrame({f"v{place}": cells for place, cells in enumerate(with_gaps)})


@pytest.mark.parametrize("name", WRITERS)
def test_any_table_reads_back_the_same(tmp_path, name):
    for seed in range(12):
        frame, path = random_table(seed), tmp_path / f"{seed}{name}"
        WRITERS[name](frame, path)
        assert len(read_frame(path)) == len(frame), seed
        assert content(path) == content(frame), seed


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "tsv"))])
def test_a_file_that_is_cut_off_is_refused(tmp_path, name):
    WRITERS[name](FRAME, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 - 3])
    with pytest.raises(DatumwiseError, match=r"cut off|damaged"):
        read_input(path)


@pytest.mark.parametrize("name", ["t.dta", "t.feather", "t.rds"])
def test_binary_formats_may_be_compressed(tmp_path, name):
    frame = FRAME.drop(columns="member")
    WRITERS[name](frame, tmp_path / name)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert content(tmp_path / f"{name}.gz") == content(frame)


def test_value_labels_and_missing_codes(tmp_path):
    labels = {"variable_value_labels": {"sex": {1: "male", 2: "female"}}}
    frame = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 999, 41]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"age": [999]}, **labels)
    frame["age"] = pd.Series([30, "a", 41], dtype=object)
    pyreadstat.write_dta(frame, tmp_path / "t.dta", missing_user_values={"age": ["a"]}, **labels)
    for name in "t.sav", "t.dta":
        assert content(tmp_path / name) == {"sex": ["male", "female", "male"], "age": ["30", "", "41"]}


@pytest.mark.parametrize(
    ("name", "shown", "serial"),
    [("t.dta", "%tdDD/NN/CCYY", 20025), ("t.xpt", "DDMMYYP10", 20025), ("t.sav", "SDATE8", 13633920000)],
)
def test_a_number_with_a_date_format_is_a_date(tmp_path, name, shown, serial):
    write = {"t.dta": pyreadstat.write_dta, "t.xpt": pyreadstat.write_xport, "t.sav": pyreadstat.write_sav}[name]
    write(pd.DataFrame({"day": [float(serial)]}), tmp_path / name, variable_format={"day": shown})
    assert content(tmp_path / name) == {"day": ["2014-10-29"]}


def r_object(values, **attributes):
    """A vector or a list in R's ASCII serialisation, which "R Internals" describes."""
    if isinstance(values[0], list):
        kind, items = 19, [token for each in values for token in each]
    elif isinstance(values[0], str):
        kind, items = 16, [token for each in values for token in (262153, len(each), each)]
    else:
        kind, items = 14, ["NA" if each is None else each for each in values]
    tokens = [kind + 256 * ("class" in attributes) + 512 * bool(attributes), len(values), *items]
    for name, value in attributes.items():
        tokens += [1026, 1, 262153, len(name), name, *value]
    return [*tokens, 254] if attributes else tokens


def test_the_classes_of_r(tmp_path):
    def of_class(classes, values, **attributes):
        return r_object(values, **{"class": r_object(classes)}, **attributes)

    labels = r_object([1, 9], names=r_object(["yes", "refused"]))
    columns = {
        "day": of_class(["Date"], [16372, None]),
        "moment": of_class(["POSIXct", "POSIXt"], [60.5, 0]),
        "took": of_class(["difftime"], [1.5, 2], units=r_object(["mins"])),
        "agrees": of_class(["haven_labelled_spss", "haven_labelled"], [1, 9], labels=labels, na_values=r_object([9])),
    }
    names = {"names": r_object(list(columns)), "row.names": r_object(["Fiat", "Saab"])}
    tokens = ["A", 2, 262656, 131840, *of_class(["tbl_df", "data.frame"], list(columns.values()), **names)]
    (tmp_path / "t.rds").write_text("".join(f"{token}\n" for token in tokens), newline="\n")
    assert read_input(tmp_path / "t.rds").table.to_frame().to_dict("list") == {
        "row.names": ["fiat", "saab"],
        "day": ["2014-10-29", ""],
        "moment": ["1970-01-01 00:01:00.5", "1970-01-01"],
        "took": ["90", "120"],
        "agrees": ["yes", ""],
    }


def test_one_of_a_databases_tables_is_chosen_and_nothing_is_written(tmp_path):
    path = tmp_path / "t?.sqlite"
    to_sqlite(FRAME, path, 'all "people"')
    to_sqlite(FRAME[:3], path, "notes")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    assert len(read_frame(path)) == 80
    assert list(tmp_path.iterdir()) == [path]
    to_sqlite(FRAME[:30], path, "old")
    with pytest.raises(DatumwiseError, match=r'--sheet: all "people", old$'):
        read_frame(path)
    assert len(read_frame(path, sheet="Old")) == 30


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("indent", [0, 1])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "values"])
def test_every_orient_of_pandas(tmp_path, orient, indent):
    FRAME.to_json(tmp_path / "t.json", orient=orient, indent=indent)
    assert sorted(content(tmp_path / "t.json").values()) == sorted(content(FRAME).values())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frame: {"data": frame.to_dict("records")},
        lambda frame: {"count": 80, "fields": [{"id": "age"}], "result": {"records": frame.to_dict("records")}},
        lambda frame: {"meta": {"page": 1}, "result": {"page": 1, "items": frame.to_dict("records")}},
        lambda frame: frame.to_dict("list"),
        lambda frame: [list(frame), *frame.values.tolist()],
    ],
)
def test_a_table_is_found_inside_json(tmp_path, wrap):
    (tmp_path / "t.json").write_text(json.dumps(wrap(FRAME.astype({"joined": str}))))
    assert content(tmp_path / "t.json") == content(FRAME)


def test_a_lone_surrogate_in_json(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a\\ud800": "x\\udc00"}\n{"a\\ud800": "y"}\n')
    assert content(tmp_path / "t.jsonl") == {"a?": ["x?", "y"]}


def test_parquets_odd_types(tmp_path):
    table = pa.table(
        {
            "amount": [b"12.5", b"3"],
            "until": [datetime(9999, 12, 31), datetime(1500, 1, 1)],
            "address": [{"town": "Lund"}, None],
            "day": pa.array([2**31 - 1, 1], pa.date32()),
        }
    )
    parquet.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert content(tmp_path / "t.parquet") == {
        "amount": ["12.5", "3"],
        "until": ["9999-12-31", "1500-01-01"],
        "address.town": ["lund", ""],
        "day": ["", "1970-01-02"],
    }


def test_a_delta_table_is_refused_by_name(tmp_path):
    (tmp_path / "t" / "_delta_log").mkdir(parents=True)
    (tmp_path / "t" / "_delta_log" / "0.json").write_text('{"remove": {"path": "old.parquet"}}')
    for name in "old.parquet", "new.parquet":
        FRAME.to_parquet(tmp_path / "t" / name)
    assert list_tables(tmp_path) == [tmp_path / "t"]
    with pytest.raises(DatumwiseError, match="Delta Lake"):
        read_input(tmp_path / "t")
