import numpy as np
import pytest

from datumwise.corpus.variations import VARIATIONS, vary
from tokenization_datumwise.table import Table


@pytest.mark.parametrize("name", VARIATIONS)
def test_each_variation_changes_the_table_and_tracks_its_rows(frame, name):
    table = Table.of(frame)
    varied, rows = vary(table, name, np.random.default_rng(0))
    assert not varied.to_frame().equals(table.to_frame())
    if name != "label_encoded":
        assert varied.to_frame().job.tolist() == frame.job.str.lower()[rows].tolist()
