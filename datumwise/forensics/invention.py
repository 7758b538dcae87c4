"""A part whose values were typed or scripted. Three signs of that are weighed together, and reported one by one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .correlations import lost_correlations
from .extremes import missing_extremes
from .finding import Leads, Sheet
from .last_digits import uneven_digits

_DIGITS_WEIGHT = 0.7  # columns that are computed from each other share their digits' unevenness
_LEAST_EVIDENCE = 3  # as a log likelihood ratio
_USUAL_PART = 0.15  # of the table; a larger part that differs is more often a second population


def invented_values(sheet: Sheet) -> Iterator[Leads]:
    parts = sheet.parts
    if not len(parts) or not sheet.fields:
        return
    signs = lost_correlations(sheet), uneven_digits(sheet), missing_extremes(sheet)
    correlations, digits, extremes = (np.maximum(sign.strengths, 0) for sign in signs)
    digits = _DIGITS_WEIGHT * digits
    extremes = np.minimum(extremes, correlations + digits)
    total = correlations + digits + extremes
    weight = sheet.is_named * np.sqrt(np.minimum(1, _USUAL_PART * sheet.n_rows / parts.sizes))
    for sign, evidence in zip(signs, (correlations, digits, extremes), strict=True):
        if np.ptp(sign.strengths) == 0:  # no column suits it
            continue
        is_shown = (evidence >= _LEAST_EVIDENCE) | (evidence >= total / 3)
        yield replace(sign, test="invented_values.part", strengths=is_shown * weight * total - parts.handicap)
