"""A table model as release 0.3.0 stored it gives the outputs that that release gave."""

import pytest
from conftest import orders, people
from old_checkpoints import write_format_2

import datumwise

# From 0.3.0, by the table's rows. A profile takes all rows of the first table, and a sample of the second.
EXPECTED = {
    600: {
        "rows": [0.778473, 0.773612, 0.776947, 0.776049, 0.777377, 0.002821],
        "table": [0.703371, 0.5, 0.389, 0.0, 0.422],
    },
    2500: {
        "rows": [0.784438, 0.777688, 0.777044, 0.780557, 0.779771, 0.002733],
        "table": [0.960452, 0.4, 0.399, 0.375, 0.422],
    },
}


def outputs(folder, n_rows):
    table = orders(n_rows).join(people(n_rows).drop(columns="age"))
    result = datumwise.detect(table, model=folder, alpha=0.6, bf16=False)
    scores, share = result.row_scores, result.to_dict()["synthetic_share"]
    return {
        "rows": [*scores[:3], scores[-1], scores.mean(), scores.std()],
        "table": [result.score, result.p_value, share["estimate"], share["low"], share["high"]],
    }


@pytest.mark.parametrize("n_rows", EXPECTED)
def test_a_format_2_table_model_opens_whole(tmp_path, n_rows):
    write_format_2(tmp_path)
    found = outputs(tmp_path, n_rows)
    for part, expected in EXPECTED[n_rows].items():
        assert found[part] == pytest.approx(expected, abs=2e-5)
