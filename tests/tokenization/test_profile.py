import numpy as np
import pandas as pd
import pytest
from conftest import people
from hypothesis import given, settings
from hypothesis import strategies as st

from datumwise import DatumwiseTokenizer
from tokenization_datumwise.table_profile import MAX_COLUMNS, MAX_ROWS, statistic_names

# Every statistic, of the table as it is
TOKENIZER = DatumwiseTokenizer(0, 18, statistic_names("cell"), statistic_names("column"), profile_version=1)


def statistics(frame, context=None):
    """feature -> a frame of its values, by column label"""
    context = context or TOKENIZER.profile(frame)
    features = TOKENIZER(frame, context=context, return_tensors="np")["cell_features"]
    labels = [column.label for column in context.sample.columns]
    return {name: pd.DataFrame(features[:, :, i], columns=labels) for i, name in enumerate(TOKENIZER.cell_features)}


def test_the_tokenizer_needs_a_context(frame):
    with pytest.raises(ValueError, match=r"context=tokenizer\.profile"):
        TOKENIZER(frame)
    with pytest.raises(ValueError, match="lack the column"):
        TOKENIZER([{"other": 1}], context=TOKENIZER.profile(frame))


def test_a_rows_statistics_ignore_its_batch_mates(frame):
    context = TOKENIZER.profile(frame[:300])
    together = statistics(frame, context)
    for row in (0, 350):
        alone = statistics(frame[row : row + 1], context)
        for name, values in alone.items():
            np.testing.assert_allclose(values.iloc[0], together[name].iloc[row], atol=2e-3, err_msg=name)


def test_rows_inside_and_outside_the_sample_are_read_alike():
    frame = people(3000)
    for name, values in statistics(frame, TOKENIZER.profile(frame[:1500])).items():
        inside, outside = values[:1500], values[1500:]
        assert ((inside.mean() - outside.mean()).abs() <= 0.25 * values.std() + 0.01).all(), name


@pytest.mark.parametrize("version", [1, 2])
def test_a_constant_column_changes_no_statistic(version):
    tokenizer, frame = DatumwiseTokenizer(profile_version=version), people(2500)
    plain, more = (pd.DataFrame(tokenizer.profile(each).column_features) for each in (frame, frame.assign(one=1)))
    assert plain.equals(more)


def test_the_sample_is_bounded_and_ignores_order():
    frame = pd.DataFrame(np.random.default_rng(0).integers(50, size=(2500, 70)))
    first, second = (TOKENIZER.profile(each).sample for each in (frame, frame.iloc[::-1, ::-1]))
    assert (first.n_rows, len(first.columns), len(first.ignored)) == (MAX_ROWS, MAX_COLUMNS, 6)
    assert first.to_frame().equals(second.to_frame())


@pytest.mark.parametrize("version", [1, 2])
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.floats(), st.one_of(st.none(), st.integers()), st.text(max_size=2), st.dates()),
        min_size=22,
        max_size=28,
        unique=True,
    )
)
def test_statistics_are_finite_on_any_table(version, rows):
    frame = pd.DataFrame(rows, dtype=object)
    tokenizer = DatumwiseTokenizer(**TOKENIZER.settings | {"profile_version": version})
    context = tokenizer.profile(frame[:-1])
    if context.column_features:
        inputs = tokenizer(frame, context=context, return_tensors="pt")
        assert inputs["cell_features"].isfinite().all()
        assert inputs["column_features"].isfinite().all()
