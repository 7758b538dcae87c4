import numpy as np
import pandas as pd
import pytest
from faker import Faker
from studies import MEASURES, QUESTIONS, SITE_D, found, inspected, ledger, survey, trial

TYPED_DIGITS = [0.02, 0.08, 0.14, 0.18, 0.1, 0.03, 0.1, 0.2, 0.1, 0.05]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("make", [trial, survey, ledger])
@pytest.mark.parametrize("n_rows", [16, 80, 400])
def test_a_table_without_a_fault_raises_nothing(make, n_rows):
    for seed in range(3):
        result = inspected(make(n_rows, seed), "site")
        assert (result.irregularities, result.group_reasons) == ([], {})
        assert "near_duplicates" in result.clean_checks


def retyped(frame, rows, rng):
    for column in "height", "weight", "hip":
        frame.loc[rows, column] = frame.loc[rows, column] // 1 + rng.choice(10, len(rows), p=TYPED_DIGITS) / 10
    return frame.round(2)


def test_typed_last_digits_are_found_in_a_table_and_in_a_site(rng):
    assert found(retyped(trial(), np.arange(400), rng), "last_digits")["rows"] == []
    assert found(retyped(trial(1600), np.arange(600, 800), rng), "last_digits", "site")["groups"] == ["D"]


def test_first_digits_are_held_to_benfords_law_only_where_it_applies(rng):
    invented = (rng.uniform(1, 10, 400) * 10.0 ** rng.integers(2, 4, 400)).round(2)
    assert found(ledger().assign(amount=invented), "leading_digits")["columns"] == ["amount"]
    assert inspected(ledger().assign(amount=rng.normal(550, 90, 400).round(2))).irregularities == []


def test_round_amounts(rng):
    frame = ledger()
    frame.loc[SITE_D, "amount"] = 50 * rng.integers(1, 40, 50)
    finding = found(frame, "round_amounts", "site")
    assert (finding["rows"], finding["groups"], finding["columns"]) == (SITE_D.tolist(), ["D"], ["amount"])


def test_amounts_just_under_a_limit(rng):
    frame = ledger()
    frame.loc[SITE_D, "amount"] = rng.uniform(4860, 4999, 50).round(2)
    finding = found(frame, "under_limit", "site")
    assert "just under 5,000" in finding["finding"]
    assert set(SITE_D) <= set(finding["rows"])
    assert finding["groups"] == ["D"]


def test_more_digits_than_a_measurement_has(rng):
    drawn = pd.DataFrame(rng.normal([22, 110, 4], [2, 9, 0.5], (80, 3)), columns=["weight", "glucose", "insulin"])
    assert found(drawn, "excess_precision")["columns"] == list(drawn)
    frame = trial()
    assert inspected(frame.assign(bmi=frame.weight / (frame.height / 100) ** 2)).irregularities == []
    frame.loc[SITE_D, ["weight", "hip"]] += rng.normal(0, 0.1, (50, 2))
    assert found(frame, "excess_precision", "site")["groups"] == ["D"]


@pytest.mark.parametrize("rows", [SITE_D, np.arange(0, 400, 8)], ids=["a site", "scattered"])
def test_straight_lining(rows, rng):
    frame = survey()
    frame.loc[rows, QUESTIONS] = rng.integers(1, 6, (50, 1)).repeat(12, axis=1)
    finding = found(frame, "straight_lining", "site")
    assert (finding["rows"], finding["columns"]) == (rows.tolist(), QUESTIONS)


def test_dates_in_an_impossible_order():
    frame, rows = ledger(), np.arange(5, 400, 20)
    frame.loc[rows, "ship_date"] -= pd.Timedelta(days=90)
    finding = found(frame, "date_order")
    assert finding["rows"] == rows.tolist()
    assert finding["finding"].startswith("`ship_date` comes before `order_date` in 20 rows (5%)")


@pytest.mark.parametrize("kind", ["name", "city", "email", "company"])
def test_fakers_text(kind):
    faker = Faker()
    faker.seed_instance(0)
    frame = ledger(100).assign(contact=[getattr(faker, kind)() for _ in range(100)])
    assert found(frame, "placeholder_text")["columns"] == ["contact"]


def test_a_column_that_is_another_plus_a_uniform_draw(rng):
    before = rng.gamma(2, 35_000, 400).round()
    frame = ledger().assign(before=before, after=before + rng.integers(0, 50_000, 400))
    assert found(frame, "uniform_offset")["finding"].startswith("`after` is `before` plus")
    assert inspected(frame.assign(after=before + rng.gamma(3, 8000, 400).round())).irregularities == []


@pytest.mark.parametrize("by", ["site", None])
def test_a_scripted_site_lacks_the_correlations_of_the_others(by, rng):
    frame = trial()
    for column in MEASURES:
        frame.loc[SITE_D, column] = rng.permutation(frame.loc[SITE_D, column])
    finding = found(frame, "correlations", by)
    assert finding["finding"].startswith("`weight` and `hip` correlate at")
    assert len(set(finding["rows"]) ^ set(SITE_D)) <= (0 if by else 10)


def test_a_site_with_another_mean_or_spread():
    frame = trial().assign(pulse=np.random.default_rng(2).normal(70, 10, 400).round(1))
    shifted, narrow = frame.copy(), frame.copy()
    shifted.loc[SITE_D, "pulse"] += 25
    narrow.loc[SITE_D, "pulse"] = (63 + frame.pulse / 10).round(1)
    for table, check in (shifted.round(2), "means"), (narrow, "spread"):
        finding = found(table, check, "site")
        assert (finding["groups"], finding["columns"]) == (["D"], ["pulse"])


def test_a_site_without_the_gaps_of_the_others(rng):
    frame = trial()
    frame[MEASURES] = frame[MEASURES].mask((rng.random((400, 6)) < 0.2) & (frame[["site"]] != "D").to_numpy())
    assert found(frame, "gaps", "site")["groups"] == ["D"]
