"""Tracks: how much of a generator's formatting a forger hides."""

from dataclasses import replace

import numpy as np

from datumwise.errors import DatumwiseError
from datumwise.generators.codec import round_like
from tokenization_datumwise.column import Column
from tokenization_datumwise.table import Table

TRACKS = ("raw", "matched", "snapped")


def disguise(synthetic: Table, real: Table, track: str) -> Table:
    """`matched` clips numbers to the real column's range and rounds them to its precision; `snapped` replaces each
    by the nearest real value; `raw` changes nothing."""
    if track not in TRACKS:
        raise DatumwiseError(f"unknown track {track!r}: choose from {', '.join(TRACKS)}")
    if track == "raw":
        return synthetic
    columns = [
        _disguise_column(column, truth, track) if column.kind == truth.kind == "number" else column
        for column, truth in zip(synthetic.columns, real.columns, strict=True)
    ]
    return replace(synthetic, columns=columns)


def _disguise_column(column: Column, real: Column, track: str) -> Column:
    order = np.argsort(real.numbers)[: np.isfinite(real.numbers).sum()]
    seen = real.numbers[order]
    present = np.isfinite(column.numbers)
    texts = column.values.copy()
    if track == "snapped":
        texts[present] = real.values[order[np.searchsorted((seen[:-1] + seen[1:]) / 2, column.numbers[present])]]
    else:
        texts[present] = round_like(column.numbers[present].clip(seen[0], seen[-1]), real)
    return column.respell(texts.tolist())
