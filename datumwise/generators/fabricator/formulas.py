"""Columns that a script computes from earlier ones."""

import numpy as np
from scipy.special import expit

from .plan import nice
from .script import DAY, HOUR, Script


def add_dependent(script: Script) -> None:
    """One or two columns, by any recipe that the columns so far allow."""
    odds = {weighted_sum: 6.0, outcome: 5.0, by_group: 4.0 * bool(script.categories), scaled: 2.0, total: 2.5}
    odds |= {subcategory: 1.5 * bool(script.categories), later_date: 4.0 * bool(script.dates), only_if: 1.0}
    if not script.numbers:
        script.add_number(script.draw_number())
    script.plan.weighted(odds)(script)


def some_number(script: Script) -> np.ndarray:
    """Often the first, as one driver such as age feeds many columns."""
    names = script.numbers[:1] if script.plan.happens(0.3) else script.numbers
    return np.nan_to_num(script.columns[script.plan.pick(names)])


def some_category(script: Script) -> tuple[np.ndarray, int]:
    name = script.plan.pick(list(script.categories))
    return np.nan_to_num(script.columns[name]).astype(int), script.categories[name]


def signal(script: Script) -> np.ndarray:
    """A weighted sum of some columns, with a variance of about 1."""
    plan, parts = script.plan, np.zeros(script.n)
    for _ in range(plan.count(1, 6)):
        weight = plan.pick([-1, 1, 1]) * plan.between(0.3, 1)
        if script.categories and plan.happens(0.3):
            codes, size = some_category(script)
            parts += weight * plan.branch().rng.normal(size=size)[codes]
        elif script.numbers:
            z = standard(some_number(script))
            parts += weight * plan.pick([z] * 8 + [2.0 * (z > 0.5), np.abs(z), np.sin(2 * z)])
    return standard(parts)


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def noise(script: Script) -> np.ndarray:
    return script.rng.uniform(-1.7, 1.7, script.n) if script.plan.happens(0.25) else script.rng.normal(size=script.n)


def measure(script: Script, z: np.ndarray) -> np.ndarray:
    """A standard score, written as some quantity."""
    plan, mean = script.plan, script.plan.magnitude()
    deviation, kind = (
        nice(mean * plan.between(0.08, 0.45)),
        plan.weighted({"linear": 7, "log": 1, "count": 1, "scale": 1}),
    )
    if kind == "count":
        return script.rng.poisson(plan.pick([0.5, 2, 5, 30]) * np.exp(0.5 * z.clip(-5, 5)))
    if kind == "scale":
        top = plan.pick([5, 5, 7, 10])
        return np.rint(top * (plan.between(0.5, 0.7) + 0.2 * z)).clip(1, top)
    values = mean * np.exp(z.clip(-6, 6) * deviation / mean * 2) if kind == "log" else mean + deviation * z
    values = script.clipped(values, mean, deviation)
    if deviation >= 1 and plan.happens(0.25):  # a score or an age
        return np.rint(values)
    return script.written(values, deviation)


def weighted_sum(script: Script) -> None:
    z = signal(script) + script.plan.pick([0.1, 0.3, 0.5, 1, 2]) * noise(script)
    script.add_number(measure(script, standard(z)))


def outcome(script: Script) -> None:
    """A class, by a logistic draw or by thresholds."""
    plan, z = script.plan, signal(script)
    if plan.happens(0.5):
        script.add_category(
            script.rng.random(script.n) < expit(plan.between(-2.5, 0.5) + plan.between(0.4, 2.5) * z), 2
        )
    else:
        cuts = np.sort(plan.rng.normal(0, 0.8, plan.count(1, 4)))
        script.add_category(np.searchsorted(cuts, z + plan.pick([0, 0, 0.3, 1]) * noise(script)), len(cuts) + 1)


def by_group(script: Script) -> None:
    """If/else rules: each group has its own range, mean or fixed value."""
    plan, (codes, size), scale = script.plan, some_category(script), script.plan.magnitude()
    by_level = plan.branch()
    levels = np.array([nice(scale * each) for each in by_level.rng.lognormal(0, plan.pick([0.15, 0.5, 1]), size)])
    kind = plan.weighted({"range": 4, "normal": 3, "factor": 2, "fixed": 2})
    if kind == "range":
        highs = np.array([nice(each * by_level.between(1.5, 5)) for each in levels])
        values = script.rng.uniform(levels[codes], highs[codes])
    elif kind == "normal":
        values = script.rng.normal(levels[codes], plan.pick([0.1, 0.2, 0.3]) * plan.pick([scale, levels[codes]]))
    elif kind == "factor":
        values = levels[codes] * (1 + plan.pick([0.05, 0.1, 0.2]) * script.rng.uniform(-1, 1, script.n))
    else:
        values = levels[codes] - plan.pick([0, 0.01]) * (scale >= 5)
    script.add_number(script.written(values, scale / 3))


def subcategory(script: Script) -> None:
    """Each group has its own short list, or its own weights for a shared one."""
    plan, (codes, size), each = script.plan, some_category(script), script.plan.count(2, 6)
    if plan.happens(0.5):
        script.add_category(codes * each + script.rng.integers(each, size=script.n), size * each)
    else:
        by_level = plan.branch()
        bounds = np.array([by_level.weights(each).cumsum() for _ in range(size)])[codes, :-1]
        script.add_category((script.rng.random((script.n, 1)) > bounds).sum(1), each)


def scaled(script: Script) -> None:
    """Another column times a random factor, or plus a random amount."""
    plan, base = script.plan, some_number(script)
    low, high = plan.pick([(0, 1), (0.1, 0.5), (0.5, 0.9), (0.8, 1.2), (0.9, 1.1), (1, 2), (1.1, 1.5)])
    factors = script.rng.uniform(low, high, script.n)
    values = base * factors if plan.happens(0.7) else base + nice(base.std()) * factors
    script.add_number(script.written(values, base.std()))


def total(script: Script) -> None:
    a, b, c = (some_number(script) for _ in range(3))
    discount = script.rng.choice([0, 0.05, 0.1, 0.15, 0.2], script.n)
    values = script.plan.pick([a * b, a * b, a + b, a - b, a + b + c, a / np.where(b, b, 1), a * b + c, None])
    if values is None:
        values = a * b * (1 - script.add_number(discount))
    script.add_number(values.round(2) if script.rounds else values)


def later_date(script: Script) -> None:
    plan, earlier = script.plan, script.columns[script.plan.pick(script.dates)]
    longest, tick = plan.pick([3, 5, 7, 10, 14, 30, 60, 365]), plan.pick([DAY, DAY, DAY, HOUR, 60])
    steps = (
        script.rng.integers(1, longest + 1, script.n) if plan.happens(0.8) else script.rng.poisson(longest, script.n)
    )
    script.add_date(earlier + tick * steps)


def only_if(script: Script) -> None:
    """A value that only some rows have, such as a refund."""
    applies = signal(script) + noise(script) * script.plan.pick([0, 1, 9]) > script.plan.between(-0.5, 1)
    script.add_category(applies, 2)
    script.add_number(np.where(applies, script.draw_number(), script.plan.pick([0, np.nan])))


def add_dirt(script: Script) -> None:
    """Gaps, outliers and repeated rows, each at one fixed rate."""
    plan, rng = script.plan, script.rng
    rate, reach = plan.pick([0.01, 0.02, 0.03, 0.05, 0.05, 0.1, 0.1, 0.2]), plan.pick([0.2, 0.4, 1])
    outliers = plan.happens(0.3)
    for name, values in script.columns.items():
        if plan.happens(0.4) and outliers and name in script.numbers:
            values = np.where(rng.random(script.n) < 0.015, values * plan.pick([-1, 3, 5, 10]), values)
        script.columns[name] = np.where(rng.random(script.n) < rate * plan.happens(reach), np.nan, values)
    if plan.happens(0.2):
        rows = np.where(rng.random(script.n) < min(rate, 0.05), rng.integers(script.n, size=script.n), range(script.n))
        script.columns = {name: values[rows] for name, values in script.columns.items()}
