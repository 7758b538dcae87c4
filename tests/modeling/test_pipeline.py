import pytest

import datumwise
from datumwise.checkpoints import BUNDLED


@pytest.mark.parametrize("name", BUNDLED)
def test_the_pipeline_gives_the_commands_scores(frame, name):
    detector = datumwise.SyntheticRowDetectionPipeline(*datumwise.load_checkpoint(name))
    frame = frame.assign(id=range(len(frame)))
    expected = [{"score": score} for score in datumwise.detect(frame, model=name).row_scores]
    assert detector(frame, batch_size=8) == detector(frame.to_dict("records")) == expected


def test_the_pipeline_takes_rows_of_several_tables(checkpoint):
    detector = datumwise.SyntheticRowDetectionPipeline(*datumwise.load_checkpoint(checkpoint), bf16=False)
    rows = [{"a": 1.5}, {"b": "x", "c": 2}, {"a": 7}]
    assert [each["score"] for each in detector(rows)] == pytest.approx(
        [detector(row)["score"] for row in rows], abs=1e-5
    )
