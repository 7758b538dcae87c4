import numpy as np
import pandas as pd
import pytest
from conftest import people
from hypothesis import given, settings
from hypothesis import strategies as st

from datumwise import make_generator
from datumwise.cli.main import main
from datumwise.generators.fabricator.designs import DESIGNS

NAMES = [design.__name__ for design in DESIGNS]


def made_up(n_rows=600, **settings):
    return make_generator("fabricator", **settings).sample(n_rows)


@settings(max_examples=60)
@given(st.integers(0, 2**31), st.sampled_from(NAMES), st.integers(1, 200))
def test_a_seed_decides_the_script_and_each_call_gives_new_rows(seed, design, n_rows):
    generator = make_generator("fabricator", seed=seed, design=design)
    first, second = generator.sample(n_rows), generator.sample(300)
    assert (len(first), list(first)) == (n_rows, list(second))
    assert first.equals(made_up(n_rows, seed=seed, design=design))
    assert not first.equals(second[:n_rows])
    assert not np.isinf(first.select_dtypes("number").astype(float)).any(axis=None)


def strongest_correlation(frame):
    ranks = frame.select_dtypes("number").astype(float).corr("spearman").abs().fillna(0).to_numpy()
    return (ranks * (1 - np.eye(len(ranks)))).max(initial=0)


def test_a_crude_script_leaves_its_columns_unrelated_and_a_careful_one_does_not():
    crude, careful = (
        [strongest_correlation(made_up(seed=seed, design="flat", care=care)) for seed in range(12)]
        for care in ("crude", "careful")
    )
    assert max(crude) < 0.2 < 0.5 < np.median(careful)


@pytest.mark.parametrize("design", ["orders", "event_log", "panel"])
def test_joined_designs_repeat_their_entities(design):
    def fixes_another(frame):
        key = frame.iloc[:, 0]
        return key.duplicated().any() and (frame.iloc[:, 1:].groupby(key).nunique() <= 1).all().any()

    assert sum(fixes_another(made_up(seed=seed, design=design)) for seed in range(8)) >= 6


def test_from_a_real_table_it_keeps_the_columns_and_rough_ranges_only():
    real = people(1000)
    twin = make_generator("fabricator", care="crude").fit(real).sample(1000)
    assert list(twin) == list(real)
    assert set(twin.job) == set(real.job)
    assert twin.income.mean() == pytest.approx(real.income.mean(), rel=0.15)
    assert abs(twin.age.corr(twin.income)) < 0.15


def test_numbers_too_large_to_square_are_made_up_too():
    real = people(200).assign(cycles=10.0 ** np.linspace(1, 200, 200))
    assert np.isfinite(make_generator("fabricator", care="crude").fit(real).sample(50).cycles.astype(float)).all()


def test_the_command_needs_a_real_table_for_every_other_generator(capsys, tmp_path):
    output = ["--output", str(tmp_path / "orders.csv")]
    assert main(["synthesize", "--generator", "fabricator", "--set", "design=orders", "--rows", "70", *output]) == 0
    assert len(pd.read_csv(tmp_path / "orders.csv")) == 70
    assert main(["synthesize", "--generator", "cart", *output]) == 2
    assert "cart needs a real table" in capsys.readouterr().err
