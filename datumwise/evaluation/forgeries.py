"""Ways in which a person might forge one site of a real table, for measuring the plain tests."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from datumwise.forensics.fields import count_decimals

_MEASURE_VALUES = 16
_KEY_SHARE = 0.9  # a column that is no measure and has more distinct values is a key, which a forger leaves alone
_MAX_DECIMALS = 6
_TYPED_DIGITS = np.array([3, 9, 13, 16, 11, 4, 12, 16, 11, 5]) / 100  # people shun 0, 5 and 9


class Site:
    """Some rows of a table of text, and the edits that forgers make to them."""

    def __init__(self, frame: pd.DataFrame, rows: np.ndarray, seed: int) -> None:
        self.frame, self.rows, self.rng = frame.copy(), rows, np.random.default_rng(seed)
        self.others = np.setdiff1d(np.arange(len(frame)), rows)
        self.measures = measures_of(frame)
        self.columns = [
            name for name in frame if name in self.measures or frame[name].nunique() < _KEY_SHARE * len(frame)
        ]

    def step(self, name: str) -> float:
        """One unit of a measure's last digit."""
        x = self.measures[name]
        return 10.0 ** -min(_MAX_DECIMALS, int(np.quantile(count_decimals(x[np.isfinite(x)]), 0.9)))

    def write(self, name: str, numbers: np.ndarray, step: float | None = None) -> None:
        """Rounded like the rest of the column, unless a step is given."""
        step = step or self.step(name)
        self.frame.loc[self.rows, name] = [
            f"{x:.12g}" if np.isfinite(x) else "" for x in np.rint(numbers / step) * step
        ]

    def copy(self, originals: np.ndarray, columns: list[str] | None = None) -> None:
        names = columns or self.columns
        self.frame.loc[self.rows[: len(originals)], names] = self.frame.loc[originals, names].to_numpy()

    def originals(self, count: int | None = None) -> np.ndarray:
        """One for each of the site's rows, from among this many rows of other sites."""
        return np.resize(self.rng.permutation(self.others)[: count or len(self.rows)], len(self.rows))

    def run_elsewhere(self) -> np.ndarray:
        n = len(self.rows)
        start = self.rng.choice(
            [start for start in self.others if np.isin(start + np.array([0, n - 1]), self.others).all()]
        )
        return start + np.arange(n)

    def some_measures(self, count: int) -> list[str]:
        return self.rng.permutation(list(self.measures))[:count].tolist()

    def draw_the_rest(self) -> None:
        """Each column that is no measure gets values from random rows."""
        for name in self.columns:
            if name not in self.measures:
                self.copy(self.originals(), [name])


def measures_of(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns of numbers that have many values and are no row numbers."""
    found = {}
    for name in frame:
        x = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        known = x[np.isfinite(x)]
        n_distinct = len(np.unique(known))
        is_key = (n_distinct == len(x) and not (known % 1).any()) or name.lower().endswith("id")
        if len(known) > 0.9 * len(x) and n_distinct >= _MEASURE_VALUES and not is_key:
            found[name] = np.where(np.isfinite(x), x, np.nan)
    return found


FORGERIES: dict[str, Callable[[Site], None]] = {}


def forgery(forge: Callable[[Site], None]) -> None:
    FORGERIES[forge.__name__] = forge


@forgery
def rows_copied(site: Site) -> None:
    site.copy(site.originals())


@forgery
def half_the_rows_copied(site: Site) -> None:
    site.rows = np.sort(site.rng.permutation(site.rows)[: len(site.rows) // 2])
    site.copy(site.originals())


@forgery
def own_rows_repeated(site: Site) -> None:
    site.copy(site.rng.choice(site.rows[: max(2, len(site.rows) // 4)], len(site.rows)))


@forgery
def copied_with_cells_swapped(site: Site) -> None:
    site.copy(site.originals())
    for row in site.rows:
        for name in site.rng.permutation(site.columns)[: max(1, len(site.columns) // 5)]:
            site.frame.loc[row, name] = site.frame.loc[site.rng.choice(site.others), name]


@forgery
def copied_with_last_digits_changed(site: Site) -> None:
    site.copy(originals := site.originals())
    for name, x in site.measures.items():
        site.write(name, x[originals] + site.step(name) * site.rng.integers(-2, 3, len(originals)))


@forgery
def copied_with_noise(site: Site) -> None:
    site.copy(originals := site.originals())
    for name, x in site.measures.items():
        site.write(name, x[originals] * site.rng.normal(1, 0.01, len(originals)))


@forgery
def one_column_pasted(site: Site) -> None:
    site.copy(site.run_elsewhere(), site.some_measures(1))


@forgery
def two_columns_pasted_in_reverse(site: Site) -> None:
    site.copy(site.run_elsewhere()[::-1], site.some_measures(2))


@forgery
def pasted_from_another_column(site: Site) -> None:
    source, target = site.some_measures(2)
    site.frame.loc[site.rows, target] = site.frame.loc[site.run_elsewhere(), source].to_numpy()


@forgery
def pasted_plus_a_constant(site: Site) -> None:
    run = site.run_elsewhere()
    for name in site.some_measures(2):
        site.write(name, site.measures[name][run] + site.step(name) * site.rng.integers(5, 20))


@forgery
def typed(site: Site) -> None:
    """Plausible values with the last digits that people favour."""
    for name, x in site.measures.items():
        units = np.nanquantile(x, site.rng.beta(3, 3, len(site.rows))) / site.step(name)
        if np.nanstd(x) > 10 * site.step(name):
            units = units // 10 * 10 + site.rng.choice(10, len(units), p=_TYPED_DIGITS)
        site.write(name, units * site.step(name))


@forgery
def typed_in_round_figures(site: Site) -> None:
    for name, x in site.measures.items():
        drawn = np.nanquantile(x, site.rng.uniform(0.05, 0.95, len(site.rows)))
        site.write(name, drawn, max(site.step(name), 5 * 10 ** np.floor(np.log10(np.nanstd(x) / 10))))


@forgery
def drawn_uniformly(site: Site) -> None:
    site.draw_the_rest()
    for name, x in site.measures.items():
        low, high = np.nanquantile(x, [0.02, 0.98])
        site.write(name, site.rng.uniform(low, high, len(site.rows)))


@forgery
def drawn_and_left_unrounded(site: Site) -> None:
    for name, x in site.measures.items():
        site.write(name, site.rng.normal(np.nanmean(x), np.nanstd(x), len(site.rows)), site.step(name) * 1e-7)


@forgery
def columns_drawn_apart(site: Site) -> None:
    for name in site.columns:
        site.copy(site.originals(), [name])


@forgery
def pulled_to_the_middle(site: Site) -> None:
    for name, x in site.measures.items():
        site.write(name, np.nanmedian(x) + 0.3 * (x[site.rows] - np.nanmedian(x)))


@forgery
def drawn_near_the_mean(site: Site) -> None:
    for name, x in site.measures.items():
        site.write(name, np.nanquantile(x, site.rng.uniform(0.3, 0.7, len(site.rows))))
