"""A table model as release 0.1.0 stored it gives the outputs that that release gave."""

import pytest
from conftest import people
from old_checkpoints import write_model, write_tokenizer

import datumwise

CONFIG = {
    "model_type": "datumwise",
    "format_version": 1,
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_attention_heads": 2,
    "num_datum_layers": 1,
    "num_row_layers": 1,
    "head_norm": "layer",
    "num_cell_features": 3,
    "num_column_features": 2,
    "context_size": 8,
    "calibration_scores": {"500": [-1.0, 0.0, 99.0]},
    "share_levels": [0.05, 0.95],
}


def test_a_format_1_table_model_opens_whole(tmp_path):
    write_model(tmp_path, CONFIG)
    write_tokenizer(tmp_path, ["heap", "rank", "twin_overlap"], ["skew", "mean_count"])

    result = datumwise.detect(people(), model=tmp_path, alpha=0.6, bf16=False)
    found = [*result.row_scores[:3], result.p_value, *result.to_dict()["synthetic_share"].values()]
    assert found == pytest.approx([0.75068, 0.7531, 0.75274, 0.5, 0.522, 0.479, 0.67], abs=2e-5)
