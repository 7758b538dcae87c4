"""Reading many numbers at once gives what reading each does."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tokenization_datumwise.canonical import NUMBER, canonical_text
from tokenization_datumwise.column import Column
from tokenization_datumwise.conventions import Convention, settle

TEXTS = st.one_of(
    st.from_regex(r"-?[0-9]{1,17}(\.[0-9]{1,17})?(e[+-]?[0-9]{1,3})?", fullmatch=True),
    st.from_regex(r"-?0(\.0{0,11}[0-9]{0,3})?", fullmatch=True),
    st.floats(width=32).map(repr),
    st.floats(-1e4, 1e4, width=32).map("{:.15g}".format),
    st.text("01.-+e \né_", max_size=5),
)


@given(st.lists(TEXTS, max_size=6))
def test_a_long_column_is_read_like_its_cells(texts):
    cells = np.array([*texts, *map(str, range(40))], object)
    assert Convention().read(cells) == list(map(canonical_text, cells))
    expected = [float(text) if NUMBER.fullmatch(text) else np.nan for text in cells]
    np.testing.assert_array_equal(Column("", "", cells, np.arange(len(cells))).numbers, expected)


def test_a_unit_after_many_plain_numbers_is_found():
    cells = [*map(str, range(500)), "<5", "7 kg", "refused"]
    (convention,) = settle([lambda: [cells]])
    assert convention.read(cells)[-4:] == ["499", "5", "7", "refused"]
