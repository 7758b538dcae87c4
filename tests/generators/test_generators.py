from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from conftest import people
from scipy.spatial import KDTree
from scipy.stats import ks_2samp, kstest, norm, uniform

from datumwise import DatumwiseError, Generator, make_generator
from datumwise.cli.main import main
from datumwise.generators import GENERATORS, PAPER_GENERATORS

REAL = people(1000)
SMALL = {"tabddpm": {"width": 64, "budget": 0.8}, "tabsyn": {"width": 64, "budget": 0.4}}


def case(name):
    """A generator as a test's parameter, marked if it needs the ctgan extra."""
    return pytest.param(name, marks=[pytest.mark.ctgan] if name in ("ctgan", "tvae") else [])


@dataclass(kw_only=True)
class Bootstrap(Generator):
    def _fit(self, matrix):
        self.matrix = matrix

    def _sample(self, n_rows):
        return self.rng.choice(self.matrix, n_rows)


def twin(name, real=REAL, **settings):
    return make_generator(name, **settings).fit(real).sample(len(real))


def barely_trained(name):
    return {"budget": 0.004} | ({"width": 16} if name in SMALL else {}) if name in PAPER_GENERATORS else {}


def awkward():
    rng = np.random.default_rng(0)
    frame = people(150)
    return frame.assign(
        id=np.arange(150),
        code=[f"AB-{number:05d}" for number in rng.permutation(10**5)[:150]],
        constant="same",
        empty=None,
        town=[f"Town {number}" for number in rng.integers(100, size=150)],
        zip=rng.choice(["00501", "10001", None], 150),
        remark=[" ".join(rng.choice(list("abcdefghijklmnop"), 9)) for _ in range(150)],
    )


def circle(n_rows, seed=0):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, n_rows)
    return pd.DataFrame({"x": np.cos(angles), "y": np.sin(angles)})


@pytest.mark.parametrize("name", [case(name) for name in GENERATORS])
def test_awkward_columns_keep_their_nature(name):
    real = awkward()
    fake = twin(name, real, **barely_trained(name))
    assert list(fake) == list(real)
    assert (fake.constant == "same").all()
    assert fake["empty"].isna().all()
    for key in ("id", "code"):
        assert fake[key].is_unique
    for private in ("id", "code", "remark"):
        assert not fake[private].isin(real[private]).any()
    assert fake.code.str.fullmatch(r"AB-\d{5,}").all()
    for category in ("job", "town", "zip", "member"):
        assert fake[category].isin(real[category]).all()
    assert fake.joined.between(real.joined.min(), real.joined.max()).all()
    assert (fake.joined == fake.joined.dt.normalize()).all()
    assert fake.age.notna().all()
    assert fake.height.isna().any()


@pytest.mark.parametrize("name", [case(name) for name in GENERATORS])
@pytest.mark.parametrize(
    "columns", [["age", "income"], ["job", "member"], ["age"]], ids=["numeric", "categorical", "one"]
)
def test_one_kind_of_column_and_the_seed_decides(name, columns):
    first, again, other = (twin(name, REAL[columns][:60], seed=seed, **barely_trained(name)) for seed in (1, 1, 2))
    assert first.notna().all(axis=None)
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *[(name, {}) for name in ("copula", "mixture", "cart", "arf", "bayes", "autoregressive", "smote", "jitter")],
        ("autoregressive", {"encoding": "digits"}),
        ("autoregressive", {"encoding": "values"}),
        ("bayes", {"binning": "count"}),
        ("copula", {"marginal": "beta"}),
        *SMALL.items(),
    ],
)
def test_models_keep_margins_and_correlations(name, settings):
    fake = twin(name, **settings)
    assert ks_2samp(fake.income.astype(float), REAL.income).statistic < 0.1
    assert (fake.job == "Clerk").mean() == pytest.approx((REAL.job == "Clerk").mean(), abs=0.08)
    assert fake.height.isna().mean() == pytest.approx(0.1, abs=0.05)
    assert fake.age.corr(fake.income) == pytest.approx(REAL.age.corr(REAL.income), abs=0.15)
    if name not in ("copula", "mixture"):  # Gaussians cannot hold a sharp rule
        assert ((fake.age > 65) == (fake.job == "Retired")).mean() > 0.88


@pytest.mark.ctgan
def test_tvae_keeps_gaps_that_nothing_else_in_the_row_predicts():
    real = REAL[["age", "income", "height"]][:300]
    fake = make_generator("tvae", budget=0.2).fit(real).sample(2000)
    assert fake.height.isna().mean() == pytest.approx(real.height.isna().mean(), abs=0.05)


@pytest.mark.ctgan
def test_tvae_keeps_a_correlation():
    fake = twin("tvae", REAL[["age", "income"]][:400])
    assert fake.age.corr(fake.income) > 0.4


@pytest.mark.ctgan
def test_ctgan_keeps_the_scale_of_numbers_and_finds_every_category():
    fake = twin("ctgan", REAL[["income", "job"]][:400], budget=0.1, habit="unrounded")
    assert fake.income.mean() == pytest.approx(REAL.income.mean(), abs=REAL.income.std())
    assert set(fake.job) == set(REAL.job)


@pytest.mark.parametrize("name", SMALL)
def test_diffusion_learns_a_curve_without_copying(name):
    real, held_out = circle(600), circle(600, seed=1)
    fake = twin(name, real, **SMALL[name])
    assert (np.hypot(fake.x, fake.y) - 1).abs().median() < 0.05
    to_real, to_held_out = (KDTree(rows).query(fake)[0] for rows in (real, held_out))
    assert (to_real < to_held_out).mean() == pytest.approx(0.5, abs=0.1)


def test_cart_recombines_real_values():
    fake = twin("cart")
    assert fake.income.isin(REAL.income).all()
    assert len(fake.astype(str).merge(REAL.astype(str))) < 0.05 * len(fake)


def test_noise_blurs_the_bayesian_network():
    clear, noisy = (twin("bayes", epsilon=epsilon) for epsilon in (0.0, 0.1))
    assert noisy.age.corr(noisy.income) < clear.age.corr(clear.income) - 0.4


def test_smote_rows_lie_on_chords():
    fake = twin("smote", circle(60), habit="unrounded")
    assert np.hypot(fake.x, fake.y).between(0.8, 1).all()


@pytest.mark.parametrize(("distribution", "law"), [("uniform", uniform), ("normal", norm)])
def test_independent_columns(distribution, law):
    fake = twin("independent", distribution=distribution, habit="unrounded")
    income = REAL.income
    scale = (income.min(), np.ptp(income)) if law is uniform else (income.mean(), income.std())
    assert kstest(fake.income, law(*scale).cdf).pvalue > 0.01
    assert abs(fake.age.corr(fake.income)) < 0.1
    assert fake.job.value_counts(normalize=True).between(0.2, 0.3).all()


def test_jittered_rows_stay_near_their_originals():
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)))
    distances, originals = KDTree(real).query(twin("jitter", real, noise=0.01))
    assert 0 < distances.min() < distances.max() < 0.06
    assert len(set(originals)) == 200


def test_one_column_is_invented_and_the_others_are_real():
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)).round(4))
    fake = twin("invented_column", real)
    kept = [column for column in real if sorted(fake[column]) == sorted(real[column])]
    assert len(kept) == 3
    assert len(fake[kept].merge(real[kept])) == 200


def test_habits():
    unrounded, rounded, clipped = (
        twin("independent", distribution="normal", habit=habit).age for habit in ("unrounded", "rounded", "clipped")
    )
    assert (unrounded % 1 != 0).all()
    assert (rounded % 1 == 0).all()
    assert rounded.min() < clipped.min() == 18


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("gan", {}, "choose from"),
        ("cart", {"depth": 2}, "no setting depth"),
        ("cart", {"min_leaf": 0}, "min_leaf"),
        ("copula", {"marginal": "t"}, "beta"),
    ],
)
def test_bad_settings_are_named(name, settings, cause):
    with pytest.raises(DatumwiseError, match=cause):
        make_generator(name, **settings)


def test_the_command_takes_a_users_generator_and_spares_its_input(capsys, tmp_path):
    real, output = str(tmp_path / "real.csv"), str(tmp_path / "out.csv")
    REAL.to_csv(real, index=False)
    command = ["synthesize", real, "--generator", f"{__name__}:Bootstrap", "--rows", "50", "--set", "max_discrete=5"]
    assert main([*command, "--output", output]) == 0
    assert len(pd.read_csv(output).merge(pd.read_csv(real))) == 50
    assert main([*command, "--output", real]) == 2
    assert "also an input" in capsys.readouterr().err
