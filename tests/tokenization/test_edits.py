"""A profile reads the table beneath its edits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes

from datumwise.training.bags import table_tokenizer

TOKENIZER = table_tokenizer()
RNG = np.random.default_rng(0)
BASE = load_diabetes(as_frame=True, scaled=False).frame[["age", "bmi", "bp", "s1", "s5", "target"]]
BASE = BASE.assign(
    ward=RNG.choice(list("abcde"), len(BASE), p=[0.4, 0.3, 0.15, 0.1, 0.05]),
    seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 10**8, len(BASE)), unit="s"),
)
SOME = RNG.random(len(BASE)) < 0.1

DERIVED = {
    "copy": BASE.bmi,
    "conversion": (BASE.bmi * 2.20462).round(3),
    "rounded copy": BASE.s5.round(1),
    "logarithm": np.log(BASE.target),
    "rank": BASE.bp.rank(),
    "sum": BASE.bmi + BASE.s5,
    "difference": BASE.s1 - BASE.target,
    "product": BASE.bmi * BASE.age,
    "coarse ratio": (BASE.s5 / BASE.target).round(3),
    "percentage": (100 * BASE.bp / BASE.s1).round(1),
    "mean of three": ((BASE.bmi + BASE.bp + BASE.s5) / 3).round(4),
    "weighted sum": 0.3 * BASE.age + 2 * BASE.bmi - BASE.s5 + 10,
    "power law": (BASE.target / BASE.s5**2).round(5),
    "named bands": pd.cut(BASE.age, [0, 30, 50, 65, 99], labels=["young", "adult", "older", "aged"]).astype(str),
    "flag": BASE.bmi > 30,
    "lookup": BASE.ward.map(dict(zip("abcde", [3.5, 1.25, 3.5, 8, 2], strict=True))),
    "weekday": BASE.seen.dt.day_name(),
    "year": BASE.seen.dt.year,
    "due date": BASE.seen + pd.Timedelta(days=30),
}


def statistics(frame):
    """Every column's statistics, in an order that no name decides."""
    return pd.DataFrame(TOKENIZER.profile(frame).column_features)


def test_a_plain_table_has_no_edits():
    profile = TOKENIZER.profile(BASE)
    assert (profile.sample.ignored, profile.edits.describe()) == ({}, [])


@pytest.mark.parametrize("name", DERIVED)
def test_a_derived_column_is_set_aside_and_changes_nothing(name):
    frame = BASE.assign(zz=DERIVED[name])
    ((label, reason),) = TOKENIZER.profile(frame).sample.ignored.items()
    assert reason.startswith("it follows from `")
    assert label == "zz" or name == "due date"  # either date says the same
    assert name == "due date" or statistics(frame).equals(statistics(BASE))


@pytest.mark.parametrize("name", ["copy", "sum", "product", "lookup"])
def test_a_rule_that_almost_holds_is_left_as_evidence(name):
    leaking = DERIVED[name].mask(np.arange(len(BASE)) % 40 == 0, np.roll(DERIVED[name], 1))
    assert TOKENIZER.profile(BASE.assign(zz=leaking)).sample.ignored == {}


@pytest.mark.parametrize("options", [{"dtype": int}, {"dtype": bool}, {"dtype": int, "drop_first": True}])
def test_one_hot_columns_are_read_as_one(options):
    frame = pd.get_dummies(BASE.assign(shift=np.where(SOME, "night", "day")), columns=["ward", "shift"], **options)
    profile = TOKENIZER.profile(frame)
    assert len(profile.labels) == len(BASE.columns) + 1
    folded = profile.select(frame).to_frame().filter(like="ward_").iloc[:, 0]
    assert pd.crosstab(folded, BASE.ward).astype(bool).sum().tolist() == [1] * 5
    assert "one-hot" in profile.sample.ignored["ward_b"]


@pytest.mark.parametrize("fill", [-999999, -99, -1, 999, 9999.9, BASE.bmi.mean(), BASE.bmi.median()])
def test_codes_and_filled_gaps_are_read_as_gaps(fill):
    gaps = SOME | (BASE.bmi == fill)
    frame = BASE.assign(bmi=BASE.bmi.mask(gaps, fill))
    assert statistics(frame).equals(statistics(BASE.assign(bmi=BASE.bmi.mask(gaps))))
    (line,) = TOKENIZER.profile(frame).edits.describe()
    assert "in `bmi` is read as a gap" in line


def test_ceilings_zeros_and_true_negatives_are_no_codes():
    frame = BASE.assign(
        age=BASE.age.clip(upper=65), s1=BASE.s1.mask(SOME, 0), bp=BASE.bp.round() - 63, target=BASE.target % 100
    )
    assert TOKENIZER.profile(frame).edits.describe() == []


@pytest.mark.parametrize("varying", [["visit"], ["visit", "dose"], ["dose"]])
def test_rows_that_a_join_multiplied_count_once(varying):
    rng = np.random.default_rng(1)
    rows = BASE.assign(key=[f"patient{i}" for i in range(len(BASE))]).loc[
        BASE.index.repeat(rng.integers(1, 5, len(BASE)))
    ]
    added = {"visit": rows.groupby(level=0).cumcount() + 1, "dose": rng.integers(1, 500, len(rows))}
    frame = rows.assign(**{name: added[name] for name in varying})
    assert statistics(frame).equals(statistics(BASE))
    profile = TOKENIZER.profile(frame)
    assert profile.sample.ignored.keys() == {"key", *varying}
    assert profile.edits.describe() == ["rows that a join has multiplied count once"]


def long_table(n_rows):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.gamma(5, 9, (n_rows, 4)).round(2), columns=list("abcd"))
    return frame.assign(e=rng.integers(2, size=n_rows), f=rng.random(n_rows) < 0.2, g=rng.choice(list("xyz"), n_rows))


def test_a_join_is_found_in_a_long_table():
    frame = long_table(6000)
    rows = frame.loc[frame.index.repeat(1 + frame.index % 3)]
    assert statistics(rows.assign(visit=rows.groupby(level=0).cumcount())).equals(statistics(frame))


def test_deleting_a_row_of_a_long_table_keeps_its_sample():
    frame = long_table(8000)
    whole = TOKENIZER.profile(frame).sample.row_hashes()
    for row in range(0, 8000, 1600):
        assert np.isin(TOKENIZER.profile(frame.drop(row)).sample.row_hashes(), whole).sum() >= len(whole) - 1


def test_a_long_table_is_judged_on_parts_that_do_not_overlap():
    sizes = {
        n: [part.sample.row_hashes() for part in TOKENIZER.profile(long_table(n)).parts(1000)]
        for n in (900, 1500, 9000)
    }
    assert {n: list(map(len, parts)) for n, parts in sizes.items()} == {900: [900], 1500: [1000] * 2, 9000: [1000] * 4}
    assert [len(np.unique(np.concatenate(parts))) for parts in sizes.values()] == [900, 1500, 4000]


@pytest.mark.parametrize("frame", [BASE, long_table(3000)], ids=["short", "long"])
def test_repeating_the_table_or_adding_a_constant_changes_nothing(frame):
    assert statistics(pd.concat([frame] * 3)).equals(statistics(frame))
    assert statistics(frame.assign(source="export")).equals(statistics(frame))


def test_three_columns_are_always_left():
    assert len(TOKENIZER.profile(BASE[["bmi", "s5"]].assign(total=BASE.bmi + BASE.s5, again=BASE.bmi)).labels) == 3


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_edits_depend_on_neither_order_nor_names(seed):
    rng = np.random.default_rng(seed)
    frame = BASE[:120].assign(**{name: DERIVED[name] for name in rng.choice(list(DERIVED), 3)})
    shuffled = frame.iloc[rng.permutation(120), rng.permutation(len(frame.columns))]
    assert statistics(shuffled.set_axis([f"v{i}" for i in range(len(frame.columns))], axis=1)).equals(statistics(frame))
