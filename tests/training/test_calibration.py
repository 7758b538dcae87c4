import pytest

from datumwise.training.calibration import as_lists
from datumwise.training.origins import possible_origins


def test_a_size_has_strata_only_where_each_supports_the_default_alpha():
    counts = {40: (99, 120), 600: (98, 60), 1000: (50, 48)}
    lists = as_lists({size: {"related": [1.0] * a, "unrelated": [2.0] * b} for size, (a, b) in counts.items()})
    assert {key: len(each) for key, each in lists.items()} == {"related/40": 99, "unrelated/40": 120, "600": 158}


@pytest.mark.parametrize(
    ("generators", "possible"),
    [
        ([], [False, False, False]),
        (["script"], [True, False, False]),
        (["cart", "fabricator"], [True, True, False]),
        (["my_own"], [False, True, True]),
    ],
)
def test_the_origins_that_count_as_right(generators, possible):
    assert possible_origins(generators, ["fabricated", "resampling", "neural"]) == possible
