import json
import re

import numpy as np
import pandas as pd
import pytest
from conftest import orders
from scipy.special import expit
from sklearn.datasets import load_diabetes

import datumwise
from datumwise.cli.main import main
from datumwise.detection.checks import CHECKS, Subject, examine, real_shares
from datumwise.detection.evidence import gather_evidence
from datumwise.detection.places import find_groups, find_stretches, fit_group_spread

CLEAN = orders()
RNG = np.random.default_rng(1)
SOME, FEW = RNG.random(len(CLEAN)) < 0.3, RNG.random(len(CLEAN)) < 0.1
NOISE = RNG.normal(size=len(CLEAN))

# fault -> the column, its new cells, and words of the finding
FAULTS = {
    "stray decimals": ("age", CLEAN.age + SOME * NOISE, f"{SOME.mean():.0%} of `age` has decimals, the rest are whole"),
    "long digits": ("weight", CLEAN.weight * (1 + NOISE / 50), "of `weight` has 7 or more significant digits"),
    "a broken sum": ("total", CLEAN.total + SOME * (20 * NOISE).round(2), "`total` is a sum of multiples of"),
    "a broken rule": ("zone", CLEAN.zone.mask(FEW, np.roll(CLEAN.zone, 1)), "`town` fixes `zone` in"),
    "off the grid": ("tip", CLEAN.tip + SOME * RNG.integers(1, 5, len(CLEAN)), "is a multiple of 5, the rest not"),
    "a pile": ("weight", CLEAN.weight.clip(upper=20.5), "sits exactly on its largest value, 20.5"),
    "negative": ("weight", (CLEAN.weight + NOISE).round(1), "of `weight` is negative"),
    "even": ("age", RNG.integers(18, 80, len(CLEAN)), "is spread evenly from 18 to 79"),
    "equal categories": ("zone", RNG.choice(list("abcd"), len(CLEAN)), "the 4 values of `zone` are equally common"),
    "a bell": ("weight", (50 + 9 * NOISE).round(1), "follows a bell curve"),
    "unrelated": ("age", np.roll(CLEAN.age, 7), "is related to none of the other"),
    "a broken order": ("paid", CLEAN.paid.mask(FEW & SOME, CLEAN.total + 5), "`paid` exceeds"),
}


def findings(tokenizer, frame, column):
    profile = tokenizer.profile(frame)
    place = [each.label for each in profile.sample.columns].index(column)
    return list(examine(Subject(profile, place)).values())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_put_into_words_and_the_clean_column_is_not(tokenizer, fault):
    column, cells, words = FAULTS[fault]
    (finding,) = (each for each in findings(tokenizer, CLEAN.assign(**{column: cells}), column) if words in each.text)
    assert finding.kind == ("formatting" if fault in ("stray decimals", "long digits") else "distribution")
    assert finding.innocent.endswith(".")
    assert sum(bar.value for bar in finding.plot) > 0
    assert not [each.text for each in findings(tokenizer, CLEAN, column) if words in each.text]


def test_a_finding_knows_its_rows(tokenizer):
    profile = tokenizer.profile(CLEAN.assign(age=FAULTS["stray decimals"][1], paid=FAULTS["a broken order"][1]))
    found = {label: examine(Subject(profile, profile.labels.index(label))) for label in ("age", "paid")}
    assert set(profile.sample_rows[found["age"]["stray_decimals"].rows]) == set(np.flatnonzero(SOME))
    assert set(profile.sample_rows[found["paid"]["broken_order"].rows]) == set(np.flatnonzero(FEW & SOME))


# what is ordinary -> the cells, and words that no finding may have
ORDINARY = {
    "prices": (RNG.integers(1, 300, 1000) + RNG.choice([0.99, 0.95, 0.49, 0], 1000, p=[0.5, 0.2, 0.26, 0.04]), "whole"),
    "round prices": (RNG.integers(1, 300, 1000) + RNG.choice([0.99, 0.5, 0], 1000), "whole"),
    "one heap among others": (np.where(SOME, 2.01 + NOISE**2, RNG.binomial(6, 0.4, 1000) + 2).round(2), "sits exactly"),
    "uneven counts": (np.repeat(["a", "b", "c"], [119, 111, 82]), "equally common"),
    "a gap": (np.repeat(["a", "b", None], [104, 100, 108]), "equally common"),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_what_is_ordinary_is_no_finding(tokenizer, case):
    cells, words = ORDINARY[case]
    frame = CLEAN[: len(cells)].assign(new=cells)
    assert not [each.text for each in findings(tokenizer, frame, "new") if words in each.text]


def test_gaps_break_no_rule(tokenizer):
    frame = CLEAN.assign(zone=CLEAN.zone.mask(FEW))
    assert not [each.text for each in findings(tokenizer, frame, "zone") if "fixes `zone`" in each.text]


def test_a_rule_is_stated_once_and_a_column_without_a_finding_is_not_listed(tokenizer):
    frame = CLEAN[["town", "age"]].assign(zone=FAULTS["a broken rule"][1], sex=1 + (CLEAN.age + 9 * NOISE > 35))
    evidence, _ = gather_evidence(tokenizer.profile(frame), np.ones(4), None)
    assert sum("`town` fixes `zone`" in each["finding"] for each in evidence) == 1
    assert "sex" not in [each["column"] for each in evidence]
    assert all(0 < each["share_of_real_tables"] < 1 for each in evidence)
    assert real_shares().keys() == {check.__name__ for check in CHECKS}


def test_in_a_partly_synthetic_table_findings_are_about_that_part(tokenizer):
    frame = CLEAN.assign(age=FAULTS["stray decimals"][1], weight=FAULTS["a bell"][1])
    profile = tokenizer.profile(frame)
    weights = np.isin(profile.labels, ["age", "weight"]).astype(float)
    whole, part = (gather_evidence(profile, weights, scores)[0] for scores in (None, 1.0 * SOME[profile.sample_rows]))
    assert {"age", "weight"} <= {each["column"] for each in whole}
    assert {each["column"] for each in part} == {"age"}


REAL = load_diabetes(as_frame=True, scaled=False).frame
SWAY, PART = NOISE[: len(REAL)], SOME[: len(REAL)]
PLANTED = {
    "age": REAL.age + PART * SWAY,
    "bp": np.random.default_rng(0).uniform(62, 133, len(REAL)).round(2),
    "s4": (REAL.s4 + PART * SWAY / 3).round(2),
}


@pytest.mark.parametrize("column", PLANTED)
def test_the_column_with_a_planted_fault_comes_first(column):
    assert datumwise.detect(REAL.assign(**{column: PLANTED[column]})).evidence[0]["column"] == column


def test_the_faulty_cells_are_the_heaviest():
    result = datumwise.detect(REAL.assign(age=PLANTED["age"]), alpha=0.9)  # only an accused table has its cells weighed
    rows = result.details.suspect_rows
    assert PART[[row.row for row in rows]].all()
    assert {max(row.weights, key=row.weights.get) for row in rows} == {"age"}
    assert [bool(re.fullmatch(r"\d+\.\d+", cell)) for cell in result.evidence[0]["cells"]] == [True] * 3


def test_an_appended_block_and_its_site_are_located(capsys, tmp_path):
    twin = datumwise.make_generator("copula", habit="unrounded").fit(CLEAN).sample(250)
    sites = [f"Site {i % 9}" for i in range(len(CLEAN))] + ["Site X"] * 250
    pd.concat([CLEAN, twin]).assign(Site=sites).to_csv(tmp_path / "t.csv", index=False)
    command = ["detect", str(tmp_path / "t.csv"), "--by", "site"]
    assert main([*command, "--json"]) == main(command) == 0
    as_json, *lines = capsys.readouterr().out.splitlines()
    result, text = json.loads(as_json), "\n".join(lines)
    assert [(each["first_row"], each["last_row"]) for each in result["stretches"]] == [(1000, 1249)]
    assert [(each["first_line"], each["last_line"]) for each in result["stretches"]] == [(1002, 1251)]
    assert [each["group"] for each in result["groups"] if each["suspect"]] == ["Site X"]
    for words in "rows 1,000 to 1,249", "1 of 10 groups", "How numbers are written", "Could be innocent":
        assert words in text


def test_a_site_of_near_copies_leaves_the_honest_rows_as_they_were():
    copies = REAL.iloc[np.arange(80) % 10].assign(s1=lambda frame: frame.s1 + np.arange(80) // 10 % 3)
    honest = REAL[10:]
    result = datumwise.detect(pd.concat([honest.assign(site=honest.index % 5), copies.assign(site=9)]), by="site")
    assert [each["group"] for each in result.groups if each["suspect"]] == ["9"]
    alone = datumwise.detect(honest)
    assert (result.verdict, result.p_value) == ("no_evidence", alone.p_value)
    np.testing.assert_allclose(result.row_scores[: len(honest)], alone.row_scores, atol=0.02)


def test_an_unknown_group_column_is_named():
    with pytest.raises(datumwise.DatumwiseError, match="cannot group by 'site': choose from age"):
        datumwise.detect(CLEAN, by="site")


def test_groups_keep_their_own_spelling():
    sites = [["A", "b"], None, "North "] * 100
    assert {each["group"] for each in datumwise.detect(CLEAN[:300].assign(site=sites), by="site").groups} == {
        *("['A', 'b']", "", "North")
    }


SPREAD = [0.5, 6]


def scores(shifts, seed=0):
    return 1 / (1 + np.exp(-np.random.default_rng(seed).normal(shifts)))


def test_stretches_need_a_real_contrast():
    assert sum(bool(find_stretches(scores(np.zeros(500), seed), 0.05, SPREAD)) for seed in range(60)) <= 3
    assert find_stretches(scores(np.linspace(0, 0.5, 50_000)), 0.05, SPREAD) == []  # a drift, however sure
    found = find_stretches(scores(np.repeat([0, 7, 0, 7, 0], [1000, 333, 4000, 60, 777])), 0.05, SPREAD)
    assert [(each["first_row"], each["last_row"]) for each in found] == [(1000, 1332), (5333, 5392)]


def test_more_groups_take_more_evidence():
    def first(n_groups):
        groups = np.repeat(np.arange(n_groups), 50)
        p_values = find_groups(scores(2.0 * (groups == 0)), groups, n_groups, SPREAD)
        assert p_values.argmin() == 0
        return p_values[0]

    assert first(4) < 0.05 < first(400)


@pytest.mark.parametrize("drift", [0.2, 2])
def test_the_fitted_spread_holds_on_other_real_tables(drift):
    rng, sites = np.random.default_rng(0), np.repeat(np.arange(10), 40)
    tables = [rng.normal(rng.normal(-5, drift, 10)[sites]) for _ in range(2000)]
    spread = fit_group_spread(tables[:1000])
    alarms = np.mean([find_groups(expit(each), sites, 10, spread).min() <= 0.05 for each in tables[1000:]])
    assert alarms == pytest.approx(0.05, abs=0.025)
