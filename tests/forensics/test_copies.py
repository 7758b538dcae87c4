import numpy as np
import pandas as pd
import pytest
from studies import MEASURES, QUESTIONS, SITE_D, found, inspected, survey, trial

COPIED = ["sex", *MEASURES, "smoker"]


def copy(frame, rows, originals, columns=COPIED):
    for column in columns:
        frame.loc[rows, column] = frame[column].to_numpy()[originals]
    return frame


@pytest.mark.parametrize("by", ["site", None])
def test_a_copied_site_is_found_with_its_originals(by):
    originals = 220 + 3 * np.arange(50)
    finding = found(copy(trial(), SITE_D, originals), "near_duplicates", by)
    assert finding["rows"] == SITE_D.tolist()
    assert finding["groups"] == (["D"] if by else [])
    assert sorted(match["rows"] for match in finding["matches"]) == np.column_stack([SITE_D, originals]).tolist()
    assert finding["columns"] == COPIED


def test_copies_with_changed_digits_are_found():
    frame = copy(trial(), SITE_D, 200 + 4 * np.arange(50))
    frame.loc[SITE_D, ["height", "weight"]] = (frame.loc[SITE_D, ["height", "weight"]] + [0.1, -0.2]).round(1)
    finding = found(frame, "near_duplicates", "site")
    assert finding["groups"] == ["D"]
    assert "differs by a last digit in 2 more" in finding["finding"]
    assert "height" not in finding["columns"]


def test_clones_of_a_few_respondents_fall_into_their_sets():
    frame = copy(survey(), SITE_D, np.resize(SITE_D[:5], 50), ["sex", "age", *QUESTIONS])
    finding = found(frame, "near_duplicates", "site")
    assert [len(match["rows"]) for match in finding["matches"]] == [10] * 5
    assert [each["groups"] for each in inspected(frame, "site").irregularities] == [["D"]]


def test_scattered_copies_are_found():
    rows, originals = np.random.default_rng(0).permutation(400)[:24].reshape(2, 12)
    assert found(copy(trial(), rows, originals), "near_duplicates")["rows"] == sorted([*rows, *originals])


def test_a_table_of_ten_rows_is_tested_and_a_shorter_one_is_not():
    frame = copy(trial(10).drop(columns="site"), [7, 8, 9], [0, 2, 4])
    assert inspected(frame).irregularities[0]["rows"] == [0, 2, 4, 7, 8, 9]
    shorter = inspected(frame[1:])
    assert shorter.irregularities == shorter.clean_checks == []


def test_two_rows_that_share_precise_values_are_listed():
    frame = trial(100).join(
        pd.DataFrame(np.random.default_rng(0).normal(20, 3, (100, 3)).round(7), columns=list("xyz"))
    )
    finding = found(copy(frame, [60], [11], "xyz"), "shared_values")
    assert finding["matches"] == [{"rows": [11, 60], "columns": ["x", "y", "z"]}]


@pytest.mark.parametrize(
    ("source", "step", "words"), [("weight", 1, ""), ("weight", -1, "in reverse"), ("hip", 1, "`hip`")]
)
def test_a_pasted_run_is_found(source, step, words):
    frame = trial()
    frame.loc[300:319, "weight"] = frame[source].to_numpy()[40:60][::step]
    finding = found(frame, "pasted_run")
    assert "A run of 20 values" in finding["finding"]
    assert words in finding["finding"]
    assert set(range(300, 320)) <= set(finding["rows"]) <= {*range(40, 60), *range(300, 320)}


def test_a_run_pasted_with_a_constant_added_is_found():
    frame = trial()
    frame.loc[SITE_D, "weight"] = (frame.weight.to_numpy()[20:70] + 1.3).round(1)
    finding = found(frame, "pasted_run", "site")
    assert "stands again, plus 1.3, in rows 150 to 199" in finding["finding"]
    assert (finding["rows"], finding["groups"]) == (SITE_D.tolist(), ["D"])


def test_a_site_whose_column_was_copied_to_the_top_of_a_larger_one_is_not_blamed_alone():
    frame = trial().replace({"site": {"G": "H"}}).assign(x=np.random.default_rng(0).normal(50, 9, 400).round(2))
    finding = found(copy(frame, np.arange(300, 350), SITE_D, ["x"]), "pasted_run", "site")
    assert (finding["rows"], finding["groups"]) == ([*SITE_D, *range(300, 350)], [])


def test_copies_with_noise_and_a_site_that_is_half_copies_are_found():
    noisy = copy(trial(), SITE_D, 200 + 4 * np.arange(50))
    noise = np.random.default_rng(0).normal(1, 0.01, (50, 4))
    noisy.loc[SITE_D, MEASURES[1:5]] = (noisy.loc[SITE_D, MEASURES[1:5]] * noise).round(1)
    assert found(noisy, "near_duplicates", "site")["groups"] == ["D"]
    half = found(copy(trial(), SITE_D[::2], 200 + 8 * np.arange(25)), "near_duplicates", "site")
    assert (half["rows"], half["groups"]) == (SITE_D[::2].tolist(), ["D"])


def test_innocent_repeats_raise_nothing():
    frame, rng = trial(), np.random.default_rng(0)
    day = np.arange(400) // 5
    joined = frame.assign(rain=rng.gamma(2, 3, 80).round(3)[day], wind=rng.gamma(4, 2, 80).round(3)[day])
    ceilings = frame.assign(**{name: rng.exponential(500, 400).clip(max=600).round(2) for name in "abc"})
    ratios = frame.assign(**{name: rng.integers(1, 12, 400) / rng.integers(12, 24, 400) for name in "abc"})
    visits = frame.loc[frame.index.repeat(3)].assign(visit=[1, 2, 3] * 400, pulse=rng.poisson(70, 1200))
    for table in joined, ceilings, ratios, visits:
        assert inspected(table, "site").irregularities == []
