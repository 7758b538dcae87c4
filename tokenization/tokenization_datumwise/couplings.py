"""How a column as a whole is tied to the others.

Real rules hold without exception where a generator's copy of them leaks. Real dependence is lumpy and uneven where a
fitted one is close to Gaussian. A real value says more than its rank does.
"""

from statistics import NormalDist

import numpy as np

from .cells import Cells, standardise
from .margins import N_CLASSES, Features
from .relations import Combinations, Dependencies
from .shapes import chance

_COMPONENTS = 6  # whose products stand for all interactions
_RELATED = 3
_PROBES = 192  # rows whose distances to all others are measured


def describe_couplings(cells: Cells, dependencies: Dependencies, combinations: Combinations) -> Features:
    """[columns] each"""
    n, width = cells.code.shape
    # Numbers in their own order and text by its count, with ties broken by chance.
    order = np.argsort(
        np.where(np.isnan(cells.x), -cells.count - cells.code / n, cells.rank) + chance(n, width) / n**2, 0
    )
    scores = np.array([NormalDist().inv_cdf(p) for p in ((np.arange(n) + 0.5) / n).tolist()])[np.argsort(order, 0)]
    return (
        _leaks(combinations, n)
        | _exceptions(dependencies)
        | _pure_groups(cells, dependencies)
        | _heaped_differences(cells, order, scores)
        | _beyond_gaussian(scores)
        | _clumps(scores)
        | _beyond_rank(cells, order, scores)
    )


def _others(matrix: np.ndarray) -> np.ndarray:
    """[columns, columns] -> [columns, columns - 1], sorted and without the diagonal. 0 for a lone column."""
    width = len(matrix)
    return np.sort(matrix[~np.eye(width, dtype=bool)].reshape(width, -1), 1) if width > 1 else np.zeros((1, 1))


def _leaks(combinations: Combinations, n: int) -> Features:
    """Pairs of classes, and orders of two numbers, that never occur or almost never."""
    seen = combinations.together
    sizes, width = seen.diagonal(), len(seen) // N_CLASSES
    expected = np.outer(sizes, sizes) / n

    def by_pair(values: np.ndarray) -> np.ndarray:
        return values.reshape(width, N_CLASSES, width, N_CLASSES).sum((1, 3))

    used = (sizes > 0).reshape(width, -1).sum(1) - 1
    dependence = _others(np.log((by_pair((seen - expected) ** 2 / (expected + 1e-9)) + 1) / (np.outer(used, used) + 1)))
    features = {
        "least_dependence": dependence[:, 0],
        "usual_dependence": np.median(dependence, 1),
        "most_dependence": dependence[:, -1],
    }
    cases = {
        "class": (seen, expected, by_pair),
        "order": (combinations.orders[..., 1:], combinations.chance_orders[..., 1:], lambda values: values.sum(2)),
    }
    for name, (seen, expected, total) in cases.items():
        rare = (expected >= 8) & (seen < 0.12 * expected)
        holes, leaks = (_others(total(expected * rare * case)) for case in (seen == 0, seen > 0))
        features |= {
            f"{name}_holes": np.log1p(holes.sum(1) / 8),
            f"{name}_leaks": np.log1p(leaks.sum(1) / 8),
            f"{name}_leaked_rows": np.log1p(_others(total(seen * rare)).max(1)),
            f"{name}_deepest_hole": np.log1p(_others(total(expected**2 * rare * (seen == 0))).max(1) ** 0.5 / 8),
            f"{name}_tightest_leak": np.log1p(
                _others(total(rare * (seen > 0) * (expected / (seen + 1)) ** 2)).max(1) ** 0.5 / 8
            ),
        }
    return features


def _exceptions(dependencies: Dependencies) -> Features:
    """For the rule that comes closest to fixing the column, and the one by which it fixes another: how often it fails,
    on a scale that tells never from rarely."""
    agreeing, pairs = dependencies.agreeing, dependencies.agreeing.diagonal()
    by_chance = pairs * (1 - pairs[:, None] / dependencies.n**2)
    failures = np.log((pairs - agreeing + 2) / (by_chance + 2)).clip(max=0.1)  # [column, what fixes it]
    features = {}
    for name, matrix, exact in ("fixed", failures, pairs == agreeing), ("fixing", failures.T, (pairs == agreeing).T):
        features[f"{name}_exactly"] = _others(matrix * exact)[:, 0]
        features[f"{name}_nearly"] = _others(matrix * ~exact)[:, 0]
    return features


def _pure_groups(cells: Cells, dependencies: Dependencies) -> Features:
    """Values, rare ones too, whose rows all agree in a related column against long odds, or all but a few."""
    n, width = cells.code.shape
    codes, groups = cells.code.astype(np.int64), np.zeros((3, width))
    for j in range(width):
        related = np.flatnonzero((dependencies.ranking[:, :_RELATED] == j).any(1))[:_RELATED]
        related = np.setdiff1d(np.union1d(related, dependencies.ranking[j, :_RELATED]), j)
        keys = (np.arange(len(related))[:, None] * n + codes[:, j]) * n + codes[:, related].T
        _, first, agreeing = np.unique(keys, return_index=True, return_counts=True)
        size, share = cells.count[first % n, j] + 1, (cells.count[first % n, related[first // n]] + 1) / n
        telling = (1 - agreeing) * np.log(share) - (size - agreeing) * np.log(size / np.maximum(size - agreeing, 1)) > 8
        for i, least in enumerate((1, 0.9, 0.65)):
            groups[i, j] = (telling & (agreeing >= least * size)).sum()
    pure, leaking, loose = np.log1p(np.diff(groups, axis=0, prepend=0))
    return {"pure_groups": pure, "leaking_groups": leaking, "loose_groups": loose}


def _heaped_differences(cells: Cells, order: np.ndarray, z: np.ndarray) -> Features:
    """How much oftener the difference or the ratio to a close relative repeats than if it came from a similar row."""
    n, width = z.shape
    closeness = (z.T @ z) * ~np.isnan(cells.x).all(0) * (1 - np.eye(width))
    own = np.take_along_axis(cells.x, order, 0)
    found = np.zeros((2, 2, width))
    for k, relatives in enumerate(np.argsort(-closeness, 1, kind="stable")[:, :2].T):
        other = cells.x[order, relatives]
        for i, combine in enumerate((np.subtract, np.divide)):
            repeats = []
            for shift in 0, 1 + n // 100:
                mantissas, exponents = np.frexp(combine(own, np.roll(other, shift, 0)))
                rounded = np.sort(np.ldexp(np.rint(mantissas * 2**14), exponents), 0)
                repeats.append(((rounded[3:] == rounded[:-3]) & np.isfinite(rounded[3:])).sum(0))
            found[i, k] = np.log((repeats[0] + 10) / (repeats[1] + 10))
    differences, ratios = np.arcsinh(8 * found.max(1))
    return {"heaped_differences": differences, "heaped_ratios": ratios}


def _beyond_gaussian(z: np.ndarray) -> Features:
    """What is left of each column's normal scores after a linear fit, against functions of the others. Each figure is a
    chi-square over its degrees of freedom, so its logarithm is about 0 under a Gaussian copula."""
    n, width = z.shape
    correlation = z.T @ z / n
    precision = np.linalg.inv(correlation + 1e-6 * np.eye(width))
    residuals = _unit(z @ precision)
    sizes, squares = _unit(np.abs(residuals)), _unit(z * z)
    features = {
        "unexplained": -np.log(precision.diagonal()).clip(max=12),
        "residual_peak": np.arcsinh(n**0.5 * np.log(0.798 / np.abs(residuals).mean(0))),
        "residual_skew": np.arcsinh(np.abs((residuals**3).mean(0)) * n**0.5 / 5),
    }
    pairs = {"curved": (residuals, squares), "uneven": (sizes, z), "flared": (sizes, squares)}
    for name, (left, right) in pairs.items():
        evidence = _others((left.T @ right) ** 2 / n)
        features |= {f"usually_{name}": np.log(evidence.mean(1) + 0.3), f"most_{name}": np.log(evidence[:, -1] + 1)}
    tie = (residuals.T @ residuals / n).clip(-1, 1)
    by_chance = (tie * np.arcsin(tie) + (1 - tie * tie) ** 0.5 - 1) / (np.pi / 2 - 1)
    features["odd_together"] = np.arcsinh(_others(sizes.T @ sizes / n - by_chance).mean(1) * n**0.5)
    axes = np.linalg.eigh(correlation)[1][:, -_COMPONENTS:]
    first, second = np.triu_indices(axes.shape[1], 1)
    components = _unit(z @ axes)
    interactions = (residuals.T @ _unit(components[:, first] * components[:, second])) ** 2 / n
    return features | {"interactions": np.log((interactions.sum(1) + 1) / (len(first) + 1))}


def _clumps(z: np.ndarray) -> Features:
    """How much nearer rows are to their neighbours than in a Gaussian cloud of the same covariance."""
    n, width = z.shape
    values, axes = np.linalg.eigh(z.T @ z / n)
    cloud = _unit(np.random.RandomState(0).standard_normal((n, width))) @ (axes * values.clip(0) ** 0.5) @ axes.T
    ranks, near = [1, min(4, n - 1), min(24, n - 1)], []
    for points in z.astype(np.float32), cloud.astype(np.float32):
        squares = np.square(points).sum(1)
        distances = squares[:_PROBES, None] + squares - 2 * points[:_PROBES] @ points.T
        near.append(np.log(np.sort(distances, 1)[:, ranks].clip(0) + 1e-3 * width))
    shifts, spreads = near[0].mean(0) - near[1].mean(0), np.log((near[0].std(0) + 0.01) / (near[1].std(0) + 0.01))
    figures = {f"clumps_{i}": np.arcsinh(8 * shift) for i, shift in enumerate(shifts)}
    figures |= {"clumps_spread": spreads[0], "clumps_finest": np.arcsinh(16 * (shifts[0] - shifts[1]))}
    return {name: np.full(width, value) for name, value in figures.items()}


def _beyond_rank(cells: Cells, order: np.ndarray, z: np.ndarray) -> Features:
    """Whether rows that share a number are more alike in other columns than rows whose numbers are adjacent."""
    n, width = z.shape
    evidence = np.zeros((3, width, width))
    ranks = cells.rank.astype(np.float32)
    for j in np.flatnonzero(~np.isnan(cells.x).all(0)):
        rows = order[:, j][~np.isnan(cells.x[order[:, j], j])]
        counts = cells.count[rows, j] + 1
        tied = np.flatnonzero(cells.code[rows[1:], j] == cells.code[rows[:-1], j])
        tied = tied[counts[tied] < 0.15 * n]
        across = tied + np.where(tied % 2, counts[tied], -counts[tied])  # the same place in the next value's rows
        tied, across = (each[(across >= 0) & (across < len(rows))] for each in (tied, across))
        own, sharer, neighbour = rows[tied], rows[tied + 1], rows[across]
        equal = (cells.code[own] == cells.code[sharer]).astype(np.float32) - (cells.code[own] == cells.code[neighbour])
        closer = np.abs(ranks[own] - ranks[neighbour]) - np.abs(ranks[own] - ranks[sharer])
        for i, gains in enumerate((equal, closer)):
            evidence[i, j] = gains.sum(0) / np.sqrt(np.square(gains).sum(0) + 1)
        evidence[2, j] = equal.sum(0) / (len(equal) + 10)
    equal, closer, size = map(_others, evidence)
    return {
        "sharers_most_equal": np.arcsinh(equal[:, -1] / 2),
        "sharers_usually_equal": np.arcsinh(equal.sum(1) / width**0.5),
        "sharers_most_close": np.arcsinh(closer[:, -1] / 2),
        "sharers_usually_close": np.arcsinh(closer.sum(1) / width**0.5),
        "sharers_agreement": size[:, -1],
    }


def _unit(matrix: np.ndarray) -> np.ndarray:
    mean, scale = standardise(matrix)
    return (matrix - mean) * scale
