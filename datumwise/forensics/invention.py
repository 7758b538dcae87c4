"""A part whose values were typed or scripted. Three signs of that are weighed together, and reported one by one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .contrasts import missing_extremes
from .correlations import lost_correlations
from .finding import Leads, Sheet
from .last_digits import uneven_digits

_DIGITS_WEIGHT = 0.7  # columns that are computed from each other share their digits' unevenness
_LEAST_EVIDENCE = 3  # as a log likelihood ratio


def invented_values(sheet: Sheet) -> Iterator[Leads]:
    if not len(sheet.parts) or not sheet.fields:
        return
    signs = lost_correlations(sheet), uneven_digits(sheet), missing_extremes(sheet)
    correlations, digits, extremes = (np.maximum(sign.strengths, 0) for sign in signs)
    digits = _DIGITS_WEIGHT * digits
    # The middle of a sorted file has no extremes either, so their lack can only add to another sign.
    extremes = np.minimum(extremes, 2 * (correlations + digits))
    total = correlations + digits + extremes
    for sign, evidence in zip(signs, (correlations, digits, extremes), strict=True):
        if np.ptp(sign.strengths) == 0:  # no column suits it
            continue
        is_shown = (evidence >= _LEAST_EVIDENCE) | (evidence >= total / 2)
        yield replace(sign, test="invented_values.part", strengths=is_shown * total - sheet.parts.handicap)
