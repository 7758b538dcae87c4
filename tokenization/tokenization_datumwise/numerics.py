"""Arithmetic that several families of statistics share."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np
import pandas as pd

# Anscombe's 3/8, rounded: the square root of a Poisson count plus this has a variance of about 1/4 at any mean.
ANSCOMBE_OFFSET = 0.4
HALF_NORMAL_MEAN = 0.798  # of |Z| for a standard normal Z: the square root of 2 / pi
HALF_NORMAL_MEDIAN = 0.6745  # of |Z|
HALF_NORMAL_95 = 1.96  # the 95th percentile of |Z|
SECOND_DIFFERENCE_VARIANCE = 6  # of a - 2b + c, for independent terms of variance 1


def fixed_uniform(*shape: int) -> np.ndarray:
    """Uniform numbers that are the same in every call and, by NumPy's promise for `RandomState`, in every version."""
    return np.random.RandomState(0).random_sample(shape)


def keyed_uniform(keys: np.ndarray) -> np.ndarray:
    """A uniform number for each 64-bit key, which depends on nothing else."""
    return pd.util.hash_array(keys.ravel()).reshape(keys.shape) / 2.0**64


@lru_cache(maxsize=32)
def normal_quantiles(n: int) -> np.ndarray:
    """Where n ascending standard normal draws are expected."""
    return np.array(list(map(NormalDist().inv_cdf, ((np.arange(n) + 0.5) / n).tolist())))


def normal_cdf(z: np.ndarray) -> np.ndarray:
    """Page's approximation (1977), good to 0.001. It spares the Hub's copy of these files an import of SciPy."""
    return 0.5 + np.tanh(0.8 * z + 0.0357 * z * z * z) / 2


def standardise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and the factor that gives it unit variance; 0 for a constant one."""
    deviation = matrix.std(0)
    varies = deviation > 1e-9 * np.abs(matrix).max(0)
    return matrix.mean(0), np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


def z_scores(matrix: np.ndarray) -> np.ndarray:
    mean, scale = standardise(matrix)
    return (matrix - mean) * scale


def with_others(matrix: np.ndarray) -> np.ndarray:
    """[columns, columns] -> [columns, columns - 1]: each column's figures with the others, sorted. 0 for a lone one."""
    width = len(matrix)
    if width == 1:
        return np.zeros((1, 1))
    return np.sort(matrix[~np.eye(width, dtype=bool)].reshape(width, -1), 1)


def chi_square_z(chi_square: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """A chi-square as a standard normal score, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance)


def cramer_von_mises(quantiles: np.ndarray, own: np.ndarray | None = None) -> float:
    """The log of that statistic, from ascending cells' quantiles under a distribution and among themselves."""
    own = (np.arange(len(quantiles)) + 0.5) / len(quantiles) if own is None else own
    return float(np.log(np.square(quantiles - own).sum() + 0.01))


def log_dispersion(counts: np.ndarray, expected: np.ndarray | float) -> float:
    """The log of a chi-square over its degrees of freedom: about 0 where counts differ by chance alone."""
    return float(np.log(((counts - expected) ** 2 / (expected + 1e-9)).sum() / max(1, counts.size - 1) + 0.1))
