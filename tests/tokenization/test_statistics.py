"""Each family of statistics catches what it is meant to, and every statistic keeps its value."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import orders
from test_profile import TOKENIZER, statistics

import datumwise
from datumwise.report.glossary import glossary
from tokenization_datumwise.registry import FAMILIES, declared_names

PINNED = Path(__file__).with_name("pinned_statistics.json")
N = 1500


def ledger():
    """Numbers, text, dates and gaps, in which no statistic is 0 throughout."""
    frame, rng = orders(900), np.random.default_rng(5)
    frame = frame.assign(
        day=pd.Timestamp("2021-01-04") + pd.to_timedelta(rng.integers(0, 700 * 24, 900), unit="h"),
        weight=frame.weight.mask(rng.random(900) < 0.1),
        tip=frame.tip.mask(rng.random(900) < 0.05),
        zone=frame.zone.mask(rng.random(900) < 0.02, "West"),
        paid=frame.paid.mask(rng.random(900) < 0.01, frame.total + 5),
        change=np.where(rng.random(900) < 0.3, 0, rng.normal(3, 3, 900).round(1)),
        rate=(1 / rng.integers(2, 400, 900)).round(6),
        stock=rng.choice([10, 11, 12, 14, 15, 16], 900) + (rng.random(900) < 0.01) * rng.random(900).round(2),
    )
    return pd.concat([frame, frame[:30]])


def fingerprints():
    """name -> a weighted mean over the ledger's cells or columns, which moves if any of them does"""
    frame = ledger()
    cells, columns = statistics(frame), column_statistics(frame)
    found = {f"cell {name}": cells[name].sort_index(axis=1).to_numpy() for name in declared_names("cell")}
    found |= {f"column {name}": columns[name].sort_index().to_numpy() for name in declared_names("column")}
    return {
        name: float(np.average(each + np.abs(each) / 2, weights=np.linspace(1, 2, each.size).reshape(each.shape)))
        for name, each in found.items()
    }


def test_every_statistic_is_pinned_by_name():
    pinned, found = json.loads(PINNED.read_text()), fingerprints()
    unpinned = {name: float(f"{value:.5g}") for name, value in found.items() if name not in pinned}
    assert not unpinned, f"add these to {PINNED.name}: {json.dumps(unpinned)}"
    assert found == pytest.approx(pinned, rel=2e-3, abs=1e-4)
    assert not [name for name, value in pinned.items() if abs(value) < 2e-4], "0 would pass for these"


def test_the_glossary_defines_every_statistic_and_is_current():
    assert all(statistic.meaning for family in FAMILIES for statistic in family.statistics)
    page = Path(__file__).parents[2] / "docs" / "statistics.md"
    assert page.read_text(encoding="utf-8") == glossary(), "run scripts/glossary.py"


def test_a_misspelt_name_is_refused():
    with pytest.raises(ValueError, match="no column statistic skwe"):
        datumwise.DatumwiseTokenizer(cell_features=["heap"], column_features=["skwe"])


def test_statistics_single_out_planted_faults():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 900, (2, 500))
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b, "code": a % 7, "ratio": (1 / (2 + b % 40)).round(7)})
    frame = frame.assign(name=frame.code.map("kind {}".format), heaped=5 * rng.integers(20, size=500))
    frame.loc[:49, "total"] += rng.integers(1, 30, 50)
    frame.loc[50, "name"] = f"kind {(frame.code[50] + 1) % 7}"
    frame.loc[51, "heaped"] = 51
    frame.loc[52, "ratio"] = 0.0738196
    found = statistics(frame)
    assert set(found["value_residual"].total.nlargest(50).index) == set(range(50))
    assert found["partner_0_breach"]["name"].idxmax() == 50
    assert found["heap"].heaped.idxmin() == found["lattice_0"].heaped.idxmin() == 51
    assert found["simplicity"].ratio[52] < 1 < 3 < found["simplicity"].ratio.median()


def column_statistics(frame):
    """feature -> its values, by column label"""
    profile = TOKENIZER.profile(frame)
    return pd.DataFrame(profile.column_features, index=[column.label for column in profile.sample.columns])


def test_roughness_is_nil_for_smooth_draws_at_any_precision_and_rises_with_resampling():
    x = np.random.default_rng(0).gamma(3, size=(3, 2000))
    frame = pd.DataFrame(
        {"smooth": x[0], "rounded": x[1].round(1), "resampled": np.random.default_rng(1).choice(x[2], 2000)}
    )
    found = column_statistics(frame)
    assert found.usual_roughness_8.abs()[["smooth", "rounded"]].max() < 0.5 < 0.9 < found.usual_roughness_8["resampled"]
    assert found.sparse_ties["smooth"] < 0 < found.sparse_ties["resampled"]


def test_a_rule_that_holds_is_told_from_one_that_leaks():
    exact = orders()
    found = [
        column_statistics(each) for each in (exact, exact.assign(zone=exact.zone.mask(exact.index % 25 == 0, "West")))
    ]
    assert found[0].fixed_exactly["zone"] < -8 < -1 < found[1].fixed_exactly["zone"]
    assert found[0].leaking_groups["town"] < found[1].leaking_groups["town"]


def test_dependence_beyond_a_gaussian_copula_shows():
    a, b, c = np.random.default_rng(0).normal(size=(3, 1500))
    gaussian, curved = (column_statistics(pd.DataFrame({"a": np.exp(a), "b": b, "c": y + c})) for y in (a, a * a))
    assert gaussian.most_curved["c"] < 2 < 5 < curved.most_curved["c"]


def columns_of(**columns):
    return column_statistics(pd.DataFrame(columns))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_frequency_singles_out_a_stray_precision(rng):
    x = rng.normal(50, 5, N).round(1)
    x[7] = 50.1234
    found = statistics(pd.DataFrame({"x": x, "y": rng.random(N)}))
    assert found["place_share"].x.idxmin() == found["digits_share"].x.idxmin() == found["roundness"].x.idxmin() == 7


def test_neighbours_expose_interpolated_and_copied_rows(rng):
    points = rng.normal(size=(400, 12))
    points[0], points[3] = (points[1] + points[2]) / 2, np.where(np.arange(12) < 9, points[4], points[3])
    found = statistics(pd.DataFrame(points).add_prefix("x"))
    assert found["between_neighbours"].x0.idxmin() == 0
    assert set(found["match_overlap"].x0.nlargest(2).index) == {3, 4}


def test_oddness_finds_the_rows_in_which_signs_agree_across_columns(rng):
    exact, generated = rng.normal(50, 9, (N, 5)), np.arange(N) < 300
    mixed, clean = (
        pd.DataFrame(np.where(rows[:, None], exact.round(3), exact.round())) for rows in (generated, generated & False)
    )
    oddness = statistics(mixed)["odd_row"].iloc[:, 0]
    assert oddness[generated].quantile(0.05) > oddness[~generated].quantile(0.95)
    assert (
        column_statistics(clean).roundness_agreement.max()
        < 0.1
        < 0.5
        < column_statistics(mixed).roundness_agreement.min()
    )


def test_repeats_count_only_where_they_are_the_exception(rng):
    frame = pd.DataFrame(rng.random((100, 3)))
    assert statistics(pd.concat([frame, frame[:1]]))["repeats"].iloc[:2, 0].tolist() == pytest.approx([np.log(2), 0])
    assert not statistics(pd.concat([frame] * 3))["repeats"].any(axis=None)


def test_size_counts_distinct_rows_and_scored_columns(rng):
    frame = pd.DataFrame(rng.random((100, 3))).assign(constant=1)
    assert np.exp(column_statistics(pd.concat([frame] * 2))[["rows", "columns"]].iloc[0]).tolist() == pytest.approx(
        [100, 3]
    )


def test_counts_tell_even_categories_from_a_long_tail(rng):
    found = columns_of(even=rng.integers(12, size=N), tailed=rng.zipf(2, N) % 12, other=rng.random(N))
    assert found.unevenness["even"] < 1 < 4 < found.unevenness["tailed"]
    assert found.rare_values["even"] == 0 < found.rare_values["tailed"]


def test_the_histogram_knows_textbook_shapes_and_piles(rng):
    found = columns_of(flat=rng.random(N), bell=rng.normal(size=N), clipped=rng.normal(size=N).clip(max=1))
    assert found.from_uniform["flat"] < 0 < found.from_uniform["bell"]
    assert found.from_normal["bell"] < -0.5 < found.from_normal["flat"]
    assert found.pile_at_maximum["bell"] == 0 < 4 < found.pile_at_maximum["clipped"]


def test_tails_show_an_outlier(rng):
    found = columns_of(plain=rng.normal(size=N), wild=np.append(rng.normal(size=N - 1), 60))
    assert found.high_outliers["plain"] < 1 < 2 < found.high_outliers["wild"]


def test_valleys_show_strays_between_clusters(rng):
    clusters = rng.choice([0, 1, 2, 50, 51, 52], (2, N))
    clusters[1, :12] = np.arange(10, 46, 3)
    found = columns_of(clean=clusters[0], strayed=clusters[1], other=rng.random(N))
    assert (found.strays["clean"], found.valley_emptiness["clean"]) == (0, 1)
    assert found.strays["strayed"] == pytest.approx(np.log1p(12))


def test_a_smeared_spike_shows(rng):
    amounts, none = rng.uniform(100, 200, N).round(2), rng.random(N)
    sharp = np.where(none < 0.5, 0, amounts)
    found = columns_of(sharp=sharp, smeared=np.where(none < 0.1, rng.normal(0, 1, N).round(2), sharp), other=none)
    assert found.smear_near["smeared"] < -4 < -1 < found.smear_near["sharp"]
    assert found.smear_behind["sharp"] == 0 < found.smear_behind["smeared"]


def test_a_liking_for_round_numbers_shows(rng):
    x = rng.integers(100, 400, (2, N))
    found = columns_of(drawn=x[0], reported=np.where(rng.random(N) < 0.4, x[1].round(-1), x[1]))
    assert abs(found.multiples_of_10["drawn"]) < 0.3 < 1 < found.multiples_of_10["reported"]


def test_round_fees_heap_the_differences(rng):
    price = rng.uniform(10, 500, N).round(2)
    real, smooth = (
        columns_of(price=price, other=rng.random(N) + price, paid=(price + fee).round(2))
        for fee in (rng.choice([0, 5, 10], N), rng.uniform(0, 900, N))
    )
    assert smooth.heaped_differences["paid"] < 1 < 3 < real.heaped_differences["paid"]


def test_clumps_show_clusters(rng):
    cloud, centres = rng.normal(size=(N, 5)), rng.normal(size=(30, 5))[rng.integers(30, size=N)]
    plain, clustered = (
        column_statistics(pd.DataFrame(each)).clumps_1.iloc[0] for each in (cloud, centres + cloud / 10)
    )
    assert clustered < -3 < -1.5 < plain


def test_rows_that_share_a_number_belong_together(rng):
    household = rng.integers(300, size=N)
    found = columns_of(
        rent=rng.uniform(400, 900, 300).round(2)[household],
        redrawn=rng.choice(rng.uniform(400, 900, 300).round(2), N),
        town=rng.integers(9, size=300)[household],
    )
    assert found.sharers_agreement["redrawn"] < 0.1 < 0.7 < found.sharers_agreement["rent"]


def test_each_textbook_distribution_fits_its_own_draws_at_any_precision(rng):
    draws = {
        "uniform": rng.integers(18, 66, N),
        "normal": rng.normal(50, 10, N).round(),
        "clipped_normal": rng.normal(50, 10, N).clip(40, 65).round(1),
        "lognormal": rng.lognormal(3, 0.8, N).round(2),
        "exponential": rng.exponential(30, N),
        "gamma": rng.gamma(3, 5, N).round(1),
        "beta": rng.beta(2, 2, N),
    }
    found = columns_of(**draws, lumpy=np.concatenate([rng.normal(20, 3, N // 2), rng.gamma(2, 30, N // 2)]))
    for name in draws:
        assert found[f"misfit_{name}"][name] < -0.5 < 1 < found[f"misfit_{name}"]["lumpy"], name


def test_round_bounds_show(rng):
    found = columns_of(round=rng.uniform(10, 500, N).round(2), odd=rng.uniform(13.7, 468.4, N).round(2))
    assert found.round_maximum["odd"] < 2 < 4 < found.round_maximum["round"]


def test_even_balanced_and_round_shares_show(rng):
    found = columns_of(
        even=rng.integers(5, size=N),
        balanced=np.arange(N) % 5,
        other=rng.random(N),
        round=rng.choice(4, N, p=[0.7, 0.15, 0.1, 0.05]),
        odd=rng.choice(4, N, p=[0.725, 0.175, 0.075, 0.025]),
    )
    assert (
        found.uneven_values["balanced"] < -2 < -1.7 < found.uneven_values["even"] < 1.7 < found.uneven_values["round"]
    )
    assert found.round_shares["odd"] < -1 < 0 < found.round_shares["round"]


def test_the_calendar_tells_working_days_from_random_ones(rng):
    days = pd.date_range("2022-01-03", periods=700)
    found = columns_of(drawn=rng.choice(days, N), worked=rng.choice(days[days.day_of_week < 5], N))
    assert found.uneven_weekdays["drawn"] < 1.7 < 3 < found.uneven_weekdays["worked"]


def test_independent_columns_and_random_gaps_show(rng):
    x = rng.normal(size=(N, 8))
    related = x + 0.5 * rng.normal(size=(N, 1))
    drawn, real = (
        column_statistics(pd.DataFrame(each).add_prefix("x").assign(x0=np.where(gaps, np.nan, each[:, 0])))
        for each, gaps in ((x, rng.random(N) < 0.1), (related, related[:, 1] > 1.3))
    )
    assert real.independent_share.mean() < 0.1 < 0.9 < drawn.independent_share.mean()
    assert drawn.gaps_follow_values["x0"] < 2.5 < 5 < real.gaps_follow_values["x0"]


def test_ranges_that_switch_by_group_show(rng):
    group = rng.integers(3, size=N)
    found = columns_of(group=group, value=rng.uniform(10 + 20 * group, 60 + 90 * group), other=rng.random(N))
    assert found.misfit_uniform_in_groups["value"] < -1 < 1 < found.misfit_uniform["value"]
