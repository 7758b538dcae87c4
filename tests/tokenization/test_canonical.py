from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenization_datumwise.canonical import canonical_text, number_text
from tokenization_datumwise.choice import choose_columns
from tokenization_datumwise.table import Table

SPELLINGS = {
    "39": ["39.0", "3.9e+001", "39,0", "39.000", " +39 ", 39, 39.0, Decimal("39.00"), np.int8(39), "\uff13\uff19"],
    "3.1": [3.0999999046325684, "3.09999990463257", np.float32(3.1), "3,1"],
    "0.3": [0.1 + 0.2, ".3", "30%"],
    "0": [-0.0, "-0", "0.000"],
    "-1234.5": ["-1,234.50", "-1.234,5", "(1,234.50)", "1234.5-", "-$1,234.50", "\u22121\u00a0234,5", "$(1,234.50)"],
    "123456.5": [
        "\u20b91,23,456.50",
        "R$ 123.456,50",
        "123 456,50 kr",
        "Rs. 123456.5",
        "123456.5 USD",
        "CHF 123'456.50",
    ],
    "12.5": ["R 12.50", "RM12.50", "USD12.50", "kr12,50"],
    "r10.11": ["R10.11"],
    "1200000": ["$1.2M", "kr 1.200.000,-"],
    "rs123": ["rs123"],
    "1.2.10": ["1.2.10"],
    "375": [pd.Timedelta(seconds=375), timedelta(seconds=375), time(0, 6, 15), "PT6M15S", "6m 15s", "6:15.0"],
    "-3600": [pd.Timedelta(hours=-1), timedelta(hours=-1), "-1:00:00"],
    "47100": ["1:05 PM", "13:05:00"],
    "0.00001": [1e-5, "1E-05"],
    "00501": ["00501"],
    "": [None, float("nan"), pd.NA, pd.NaT, "NA", "n/a", "?", "  ", "#N/A"],
    "none": ["None"],
    "null": ["NULL"],
    "true": [True, "TRUE", np.True_],
    "caf\u00e9 noir": [" CAFE\u0301  Noir", "Caf\u00e9\r\nnoir"],
    "2014-10-29": [
        *[date(2014, 10, 29), datetime(2014, 10, 29), "20141029T000000", "2014/10/29", "29.10.2014", "10/29/2014"],
        *["29/10/14", "29-Oct-14", "October 29, 2014", "2014-10-29T02:00:00+02:00"],
    ],
    "2014-10-29 13:05:00": [
        "10/29/2014 1:05 PM",
        "2014-10-29T13:05:00.000Z",
        "29.10.14 13:05:00",
        "29-10-14 13:05",
        "29OCT2014:13:05:00",
        "29-OCT-14 01.05.00.000000 PM",
        "Wed, 29 Oct 2014 13:05:00 GMT",
        "Wed Oct 29 2014 14:05:00 GMT+0100 (Central European Standard Time)",
        "Wed Oct 29 09:05:00 EDT 2014",
        "29/Oct/2014:13:05:00 +0000",
        "October 29th, 2014 at 1:05 p.m.",
        "2014-10-29-13.05.00",
    ],
}


@pytest.mark.parametrize(("text", "value"), [(text, value) for text, values in SPELLINGS.items() for value in values])
def test_spellings_become_one_text(text, value):
    assert canonical_text(value) == text


@given(st.one_of(st.text(), st.floats(), st.integers(), st.datetimes(), st.text("0123456789.,-/e %:", max_size=12)))
def test_canonical_text_is_a_fixed_point(value):
    text = canonical_text(value)
    assert canonical_text(text) == text


@given(st.floats(-1e30, 1e30))
def test_a_number_keeps_its_value_however_it_is_written(number):
    assert canonical_text(repr(number)) == canonical_text(f"{number:.17E}") == number_text(number)
    assert float(number_text(number)) == pytest.approx(number, rel=1e-7, abs=1e-300)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": ["1,234", "2,5"]}, ["1.234", "2.5"]),
        ({"a": ["1,234", "987"]}, ["1234", "987"]),
        ({"a": ["1,234", "2,500"], "b": ["0,5", "1"]}, ["1.234", "2.5"]),
        ({"a": ["1,234", "2,500"], "b": ["0.5", "1"]}, ["1234", "2500"]),
        ({"a": ["1.234", "20"], "b": ["0,5", "1"]}, ["1234", "20"]),
        ({"a": ["01/02/2024", "13/02/2024"]}, ["2024-02-01", "2024-02-13"]),
        ({"a": ["01/02/2024", "02/13/2024"]}, ["2024-01-02", "2024-02-13"]),
        ({"a": ["1.5", "NULL"]}, ["1.5", ""]),
        ({"a": ["mild", "None"]}, ["mild", "none"]),
        ({"a": [1, True]}, ["1", "true"]),
        ({"a": ["98-03-01", "01-03-02"]}, ["1998-03-01", "2001-03-02"]),
        ({"a": ["19-03-01", "19-03-02", "19-03-31"]}, ["2019-03-01", "2019-03-02", "2019-03-31"]),
        ({"a": ["1,430 sqft", "980 sqft", "NULL"]}, ["1430", "980", ""]),
        ({"a": ["1,234 kg", "2,5kg"]}, ["1.234", "2.5"]),
        ({"a": ["\u20b91,234", "\u20b91,23,456"]}, ["1234", "123456"]),
        ({"a": ["$12/hr", "$9/hr"]}, ["12", "9"]),
        ({"a": ["1 visit", "2 visits"]}, ["1", "2"]),
        ({"a": ["5.1 mg/dL", "4 mg/dL"]}, ["5.1", "4"]),
        ({"a": ["45 min", "1h 30m"]}, ["2700", "5400"]),
        ({"a": ["13:05", "9:00"]}, ["47100", "32400"]),
        ({"a": ["59:30", "1:02:10"]}, ["3570", "3730"]),
        ({"a": ["<0.01", *range(10)]}, ["0.01", *map(str, range(10))]),
        ({"a": ["1.5 kg", *(f"{n} g" for n in range(10))]}, ["1500", *map(str, range(10))]),
        ({"a": ["1.5k", *range(10)]}, ["1500", *map(str, range(10))]),
    ],
)
def test_a_table_settles_open_spellings(columns, expected):
    assert Table.of(columns).to_frame()["a"].tolist() == expected


@pytest.mark.parametrize("cells", [["1,234", "2,500"], ["01/02/2024", "03/04/2024"]])
def test_an_ambiguous_column_is_left_out_and_named(cells):
    assert choose_columns(Table.of({"a": cells})).ignored["a"].startswith("ambiguous")


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50k", ">50k"],
        ["1", "2", "3", ">3"],
        ["1st", "2nd", "3rd"],
        ["1a", "1b", "2a"],
        ["6b", *map(str, range(20))],
        ["town 1", "town 2"],
        ["1 week", "2 months"],
        ["1:10", "1:100"],
        ["18-24", "25-34"],
        ["12 main street", "12 elm street"],
    ],
)
def test_categories_with_digits_stay_text(cells):
    assert Table.of({"a": cells}).to_frame()["a"].tolist() == cells


def test_units_that_cannot_be_converted_are_named():
    cells = [f"{n} {unit}" for n in range(20) for unit in ("kg", "lbs")]
    assert choose_columns(Table.of({"a": cells})).ignored["a"].startswith("mixed units: kg, lb;")


def test_keys_and_prose_are_left_out_and_measurements_stay(frame):
    rng = np.random.default_rng(0)
    n = len(frame)
    unique = rng.permutation(10**5)[:n]
    extra = {
        "Unnamed: 0": unique,
        "line": rng.permutation(n),
        "customer_id": rng.integers(200, size=n),
        "CustomerID": unique,
        "reference": [f"x-{number}" for number in unique],
        "comment": [f"the parcel number {number} came late" for number in unique],
        "nothing": None,
        "amount_paid": unique,
        "ParticleID_0": rng.normal(size=n),
    }
    assert choose_columns(Table.of(frame.assign(**extra))).ignored == {
        "Unnamed: 0": "saved index",
        "line": "row number",
        "customer_id": "identifier",
        "CustomerID": "identifier",
        "reference": "identifier",
        "comment": "free text",
        "nothing": "empty",
    }
