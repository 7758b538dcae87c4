"""The parts of a table that are each compared with the rest: its groups, and stretches of the file.

Stretches come in layers. Those of one layer have one length and overlap by half, and each layer doubles the length.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

MIN_ROWS = 10  # of a table, a group or a stretch
_MAX_BINS = 1 << 15  # a stretch is made of bins, so this bounds the work on a long table
_LONGEST = 0.4  # the share of the file in one stretch
_ROWS_THAT_COUNT = 100  # real sites differ however large they are, so more rows than this add little certainty
_HITS_THAT_COUNT = 40  # the same for rates, in which real parts differ even more


@dataclass(frozen=True)
class Others:
    """The same figure in the other parts of a part's layer. Each array is by part."""

    mean: np.ndarray
    variance: np.ndarray
    count: np.ndarray


class Parts:
    """Groups come first, in the order of their codes, and stretches follow.

    Args:
        groups: each row's group as a code from 0, or -1.
    """

    def __init__(self, n_rows: int, groups: np.ndarray | None = None) -> None:
        self.n_rows = n_rows
        groups = np.full(n_rows, -1, np.int32) if groups is None else groups
        sizes = np.bincount(groups + 1)[1:]
        tested = np.flatnonzero((sizes >= MIN_ROWS) & (sizes <= n_rows - MIN_ROWS))
        self.n_groups = len(tested)
        numbers = np.full(len(sizes) + 1, self.n_groups, np.int32)
        numbers[tested] = np.arange(self.n_groups)
        self.group_of_row = numbers[groups]  # `n_groups` for a row in none

        n_bins = max(1, min(2 * n_rows // MIN_ROWS, _MAX_BINS))
        self._edges = np.arange(n_bins + 1) * n_rows // n_bins
        spans, layers, width = [np.empty((0, 2), int)], [np.zeros(self.n_groups, int)], 2
        while width <= _LONGEST * n_bins:
            starts = np.unique(np.arange(0, n_bins - width // 2, width // 2).clip(max=n_bins - width))
            spans.append(np.column_stack([starts, starts + width]))
            layers.append(np.full(len(starts), len(layers)))
            width *= 2
        self._spans, self.layer = np.concatenate(spans), np.concatenate(layers)
        self.sizes = np.concatenate([sizes[tested], np.diff(self._edges[self._spans]).ravel()])
        # The more parts of a kind there are, the further the furthest stands out by chance.
        self.handicap = np.log(np.bincount(self.layer)[self.layer])
        self._peers = self._find_peers()

    def __len__(self) -> int:
        return len(self.sizes)

    def total(self, by_row: np.ndarray) -> np.ndarray:
        """The sum over each part's rows."""
        sums = np.concatenate([[0], np.add.reduceat(by_row, self._edges[:-1], dtype=float).cumsum()])
        stretches = sums[self._spans[:, 1]] - sums[self._spans[:, 0]]
        if not self.n_groups:
            return stretches
        return np.concatenate([np.bincount(self.group_of_row, by_row)[: self.n_groups], stretches])

    def means(self, by_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each part's number of values and their mean, or NaN where they are too few."""
        n = self.total(np.isfinite(by_row))
        n = np.where(n >= MIN_ROWS, n, np.nan)
        return n, self.total(np.nan_to_num(by_row)) / n

    def others(self, by_part: np.ndarray) -> Others:
        """NaNs are left out. So are the stretches that overlap a part or touch it, which a forged block may reach."""
        known = np.isfinite(by_part)
        values = np.where(known, by_part, 0)
        count, total, squares = (
            np.bincount(self.layer, each)[self.layer] - self._peers @ each for each in (known * 1.0, values, values**2)
        )
        mean = np.where(count > 0.5, total / np.maximum(count, 1), np.nan)
        return Others(mean, np.maximum(squares - count * mean**2, 0) / np.maximum(count - 1, 1), count)

    def rows(self, part: int, scores: np.ndarray | None = None) -> np.ndarray:
        """A part's rows. A stretch's ends are moved to where `scores`, which are by row, rise and fall."""
        if part < self.n_groups:
            return np.flatnonzero(self.group_of_row == part)
        start, end = self._edges[self._spans[part - self.n_groups]]
        if scores is None:
            return np.arange(start, end)
        # Halfway between the two levels, so that the running sum falls outside the block and rises inside it.
        inside, outside = scores[start:end].mean(), np.delete(scores, slice(start, end)).mean()
        running = np.concatenate([[0], (scores - (inside + outside) / 2).cumsum()])
        middle = start + int(np.diff(running[start : end + 1]).argmax()) if inside > outside else (start + end) // 2
        low, high = max(0, 2 * start - end), min(self.n_rows, 2 * end - start)
        first = low + int(running[low : middle + 1].argmin())
        last = middle + 1 + int(running[middle + 1 : high + 1].argmax())
        return np.arange(first, last) if last - first >= MIN_ROWS else np.arange(start, end)

    def main_group(self, rows: np.ndarray) -> int:
        """The group that has most of these rows, or `n_groups` if most are in none."""
        return int(np.bincount(self.group_of_row[rows]).argmax())

    def excess(self, hits: np.ndarray, valid: np.ndarray, rows_that_count: int = _HITS_THAT_COUNT) -> np.ndarray:
        """The evidence, as a log likelihood ratio, that hits are more common in each part than real parts explain."""
        found, tried = self.total(hits & valid), self.total(valid)
        rate = np.where(tried >= MIN_ROWS / 2, found / np.maximum(tried, 1), np.nan)
        elsewhere = (np.count_nonzero(hits & valid) - found + 1) / (np.count_nonzero(valid) - tried + 2)
        expected = np.minimum(elsewhere + np.sqrt(np.nan_to_num(self.others(rate).variance)), 0.999)
        divergence = rel_entr(rate, expected) + rel_entr(1 - rate, 1 - expected)
        return np.where(rate > expected, effective(tried, rows_that_count) * divergence, 0) - self.handicap

    def _find_peers(self) -> sparse.csr_array:
        """[parts, parts]: 1 for a part itself, and for the stretches of its layer that overlap or touch it."""
        own = np.arange(len(self))[:, None]
        near = (own + np.arange(-2, 3)).clip(0, max(0, len(self) - 1))
        is_peer = (near == own + np.arange(-2, 3)) & (self.layer[near] == self.layer[own])
        is_peer &= (near == own) | (own >= self.n_groups)
        return sparse.csr_array((np.ones(is_peer.sum()), (np.nonzero(is_peer)[0], near[is_peer])), (len(self),) * 2)


def effective(n_rows: np.ndarray, limit: int = _ROWS_THAT_COUNT) -> np.ndarray:
    """The number of independent rows that a part of this size is worth."""
    return n_rows * limit / (n_rows + limit)
