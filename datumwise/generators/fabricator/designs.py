"""The kinds of table that scripts make. Each fills a `Script`, in which `care` is the share of dependent columns."""

import numpy as np

from .formulas import add_dependent, measure, noise, outcome, signal, standard, subcategory
from .script import DAY, HOUR, Script


def flat(script: Script, care: float, width: int = 0) -> None:
    """Unrelated rows, as from Faker or Mockaroo."""
    plan = script.plan
    numeric_share, goal = plan.pick([0.3, 0.5, 0.5, 0.7, 0.7, 1]), len(script.columns) + (width or plan.count(4, 20))
    while len(script.columns) < goal:
        if len(script.columns) >= 2 and plan.happens(care):
            add_dependent(script)
        else:
            script.draw_column(numeric_share)


def orders(script: Script, care: float) -> None:
    """Order lines, joined with their products and customers."""
    plan, rng = script.plan, script.rng
    products = script.table_of(plan.pick([10, 20, 30, 50, 100, 300, 1500]))
    products.add_category(np.arange(products.n), products.n)
    products.draw_category()
    prices = products.add_number(_prices(products))
    if plan.happens(0.4):
        products.add_number((prices * rng.uniform(0.4, 0.8, products.n)).round(2))
    chosen = _foreign_keys(script, products.n)
    script.join(products, chosen)

    lines = plan.pick([1, 1, 1.5, 3])  # in an order, on average
    heads = script.table_of(max(1, round(script.n / lines)))
    heads.add_date(busy_times(heads) if plan.happens(care + 0.2) else heads.draw_date())
    customers = script.table_of(plan.pick([50, 100, 200, 500, 1000, 5000]))
    if plan.happens(0.7):
        flat(customers, care / 2, plan.count(1, 5))
        heads.join(customers, _foreign_keys(heads, customers.n))
    if plan.happens(0.7):
        flat(heads, care / 2, plan.count(1, 4))
    script.join(heads, np.arange(script.n) if lines == 1 else np.sort(rng.integers(heads.n, size=script.n)))

    quantity = (
        rng.integers(1, plan.pick([3, 5, 6, 11]), script.n)
        if plan.happens(0.6)
        else rng.geometric(plan.pick([0.4, 0.6, 0.9]), script.n)
    )
    amount = script.add_number(quantity) * prices[chosen]
    if plan.happens(0.5):
        amount = amount * (1 - script.add_number(rng.choice([0, 0.05, 0.1, 0.2], script.n, p=plan.weights(4))))
    script.add_number(amount.round(2))
    if plan.happens(0.4):
        script.add_number((amount * rng.normal(0.2, 0.15, script.n)).round(2))


def _prices(products: Script) -> np.ndarray:
    plan, rng = products.plan, products.rng
    prices = (
        rng.uniform(5, plan.pick([50, 500, 2000]), products.n)
        if plan.happens(0.6)
        else rng.lognormal(3.5, 1, products.n)
    )
    return plan.pick([prices.round(2), prices.round(2), np.ceil(prices) - 0.01, np.ceil(prices / 5) * 5])


def _foreign_keys(script: Script, size: int) -> np.ndarray:
    """Picked evenly, or by a popularity that was itself drawn."""
    popularity = script.rng.lognormal(0, script.plan.pick([0, 0, 0, 0.5, 1]), size)
    return script.rng.choice(size, script.n, p=popularity / popularity.sum())


def busy_times(script: Script) -> np.ndarray:
    """Moments with more on some weekdays, in some seasons and at some hours."""
    plan, rng = script.plan, script.rng
    days = np.arange(plan.pick([30, 90, 365, 365, 730, 1460]))
    weights = 1 + plan.between(0, 0.4) * np.sin(days / 58) + plan.between(0, 1) * days / len(days)
    weights *= np.where(days % 7 < 2, plan.pick([0.3, 0.7, 1, 1.4]), 1)
    moments = script.start() + DAY * rng.choice(days, script.n, p=weights / weights.sum())
    if plan.happens(0.5):
        return moments
    return moments + np.rint(HOUR * (rng.normal(rng.choice([12, 19], script.n), plan.between(1, 4)) % 24))


def event_log(script: Script, care: float) -> None:
    """Agents, such as patients or accounts, that each go through events. A type of event has its own costs."""
    plan, rng = script.plan, script.rng
    agents = script.table_of(max(2, round(script.n / plan.pick([1.2, 2, 5, 15, 40]))))
    agents.add_category(np.arange(agents.n), agents.n)
    flat(agents, care / 2, plan.count(1, 4))
    who = np.sort(_foreign_keys(script, agents.n))
    script.join(agents, who)

    n_types = plan.pick([3, 5, 8, 20, 60])
    habits = rng.integers(n_types, size=agents.n)[who]
    drawn = rng.choice(n_types, script.n, p=plan.weights(n_types))
    types = script.add_category(np.where(rng.random(script.n) < plan.pick([0, 0.3, 0.6]), habits, drawn), n_types)
    waits = (
        rng.exponential(plan.pick([600, DAY, 30 * DAY]), script.n)
        if plan.happens(0.6)
        else rng.choice([7, 28, 371], script.n) * DAY
    )
    start = script.add_date(np.rint(agents.draw_date()[who] + _running_sum(waits, who)))
    if plan.happens(0.6):
        usual = 900 * plan.rng.integers(1, 5, n_types)[types]
        script.add_date(start + usual + (rng.random(script.n) < 0.5) * rng.integers(HOUR, size=script.n))

    tariff = plan.rng.lognormal(np.log(plan.magnitude() + 20), 1, n_types).round(2)[types]
    if plan.happens(0.5):
        script.add_number(tariff)
    amount = script.add_number((tariff * rng.lognormal(0, plan.pick([0.1, 0.5, 1.2]), script.n)).round(2))
    if plan.happens(0.4):
        script.add_number((amount * rng.choice([0, 0.8, 1], agents.n)[who]).round(2))
    else:
        after = (rng.lognormal(2, 1.5, agents.n)[who] * tariff.mean() - _running_sum(amount, who)).round(2)
        script.add_number((after + amount).round(2).clip(0))
        script.add_number(after.clip(0))
    flat(script, care, plan.count(1, 3))


def _running_sum(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Within each run of sorted `groups`."""
    totals = values.cumsum()
    return totals - (totals - values)[np.searchsorted(groups, groups)]


def panel(script: Script, care: float) -> None:
    """Units measured again and again: random intercepts and slopes, seasons, and random walks."""
    plan, rng = script.plan, script.rng
    n_times = plan.pick([2, 3, 4, 5, 6, 10, 12, 24, 52, 365, 5000])
    unit, time = np.divmod(np.arange(2 * script.n), n_times)
    stays = rng.random(len(unit)) >= plan.pick([0, 0, 0.1, 0.4]) * time / n_times  # or has missed the visit
    rows = np.sort(np.argsort(~stays, kind="stable")[: script.n])
    unit, time = unit[rows], time[rows]
    units = script.table_of(int(unit[-1]) + 1)
    units.add_category(np.arange(units.n), units.n)
    flat(units, care / 2, plan.count(1, 4))
    script.join(units, unit)
    if n_times > 10:
        script.add_date(script.start() + time * plan.pick([HOUR, DAY, DAY, 7 * DAY]))
    else:
        script.add_number(time + plan.pick([0, 1, 2015]))
    for _ in range(plan.count(1, 7)):
        z = plan.between(0, 1.5) * rng.normal(size=units.n)[unit] + plan.pick([0, 0.5, 1]) * signal(script)
        z += standard(time.astype(float)) * rng.normal(plan.between(-0.5, 1), plan.pick([0, 0.3]), units.n)[unit]
        z += plan.pick([0, 0, 1]) * np.sin(2 * np.pi * time / plan.pick([7, 12, 24, 365]))
        z += plan.pick([0, 0, 0, 2]) * _running_sum(rng.normal(size=script.n), unit) / min(n_times, script.n) ** 0.5
        script.add_number(measure(script, standard(z + plan.pick([0.3, 0.5, 1]) * noise(script))))
    if plan.happens(0.6):
        flat(script, care, plan.count(1, 3))


def experiment(script: Script, care: float) -> None:
    """A simulated study: balanced arms, covariates, questions that share a trait, and outcomes."""
    plan, rng, stride = script.plan, script.rng, 1
    for _ in range(plan.count(1, 3)):
        size = plan.pick([2, 2, 2, 3, 4])
        script.add_category(np.arange(script.n) // stride % size, size)
        stride *= size
    flat(script, care / 2, plan.count(1, 6))
    if plan.happens(0.4):
        trait, top = standard(0.5 * signal(script) + rng.normal(size=script.n)), plan.pick([4, 5, 5, 7])
        loading, centre = plan.between(0.3, 1.2), plan.between(0.5, 0.75)
        for _ in range(plan.count(3, 12)):
            z = standard(loading * trait + rng.normal(size=script.n))
            script.add_number(np.rint(top * (centre + 0.22 * z)).clip(1, top))
    if plan.happens(0.25):  # survival times
        usual = plan.magnitude()
        event = rng.exponential(usual * np.exp(0.5 * signal(script)))
        end = usual * plan.pick([np.full(script.n, 2.0), rng.uniform(0, 3, script.n)])
        script.add_number(script.written(np.minimum(event, end), usual))
        script.add_category(event < end, 2)
    for _ in range(plan.count(1, 4)):
        script.add_number(measure(script, standard(signal(script) + plan.pick([0.5, 1, 2]) * noise(script))))


def multilevel(script: Script, care: float) -> None:
    """A teaching simulation: people within schools or sites of unequal size, with random intercepts and slopes."""
    plan, rng = script.plan, script.rng
    clusters = script.table_of(max(2, min(script.n // 4, plan.pick([5, 10, 20, 30, 60, 200]))))
    clusters.add_category(np.arange(clusters.n), clusters.n)
    flat(clusters, 0, plan.count(1, 2))
    where = _foreign_keys(script, clusters.n)
    script.join(clusters, where)
    for _ in range(plan.count(1, 4)):
        if plan.happens(0.4):
            script.draw_column(0.6)
        else:
            z = plan.pick([0, 0.5, 1]) * rng.normal(size=clusters.n)[where] + rng.normal(size=script.n)
            script.add_number(measure(script, standard(z)))
    for _ in range(plan.count(1, 3)):
        slopes = rng.normal(1, plan.pick([0, 0.5, 1]), clusters.n)[where]
        z = rng.normal(0, plan.between(0.3, 1.2), clusters.n)[where] + slopes * signal(script) + noise(script)
        script.add_number(measure(script, standard(z)))
    if plan.happens(care):
        add_dependent(script)


def records(script: Script, care: float) -> None:
    """Categories and counts alone, as in a simulated register of symptoms or claims."""
    plan = script.plan
    for _ in range(plan.count(5, 16)):
        if len(script.columns) > 1 and plan.happens(care):
            plan.pick([outcome, outcome, subcategory if script.categories else outcome])(script)
        elif plan.happens(0.25):
            script.add_number(script.rng.poisson(plan.pick([0.2, 0.5, 1, 3]) * np.exp(0.4 * signal(script))))
        elif plan.happens(0.5):
            script.add_category(script.rng.random(script.n) < plan.pick([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5]), 2)
        else:
            script.draw_category()


def regimes(script: Script, care: float) -> None:
    """A few kinds of row, such as normal and faulty, each with its own means. Measures may share factors."""
    plan, rng = script.plan, script.rng
    size = plan.count(2, 6)
    kinds = rng.choice(size, script.n, p=plan.weights(size))
    if plan.happens(0.8):
        script.add_category(kinds, size)
    factors, apart = plan.pick([0, 0, 1]) * rng.normal(size=(script.n, 2)), plan.pick([0.3, 1, 2.5])
    if plan.happens(0.3):  # some rows follow no regime
        kinds = np.where(rng.random(script.n) < plan.pick([0.05, 0.1, 0.2]), rng.integers(size, size=script.n), kinds)
    by_ranges = plan.happens(0.4)
    for _ in range(plan.count(3, 14)):
        if by_ranges:
            scale = plan.magnitude()
            lows = plan.rng.integers(0, 8, size) * scale / 10
            highs = lows + plan.rng.integers(1, 8, size) * scale / 10
            script.add_number(script.written(rng.uniform(lows[kinds], highs[kinds]), scale / 4))
            continue
        own = noise(script) * plan.rng.lognormal(0, 0.3, size)[kinds] + factors @ plan.rng.normal(size=2)
        script.add_number(measure(script, standard(plan.rng.normal(0, apart, size)[kinds] + own)))
    flat(script, care, plan.count(1, 4))


# Each design, with its odds among scripts.
DESIGNS = {flat: 42, orders: 11, event_log: 7, panel: 10, experiment: 8, multilevel: 8, records: 4, regimes: 10}
