"""A command writes only into a folder that is new, empty, or its own with the same settings."""

import pytest

from datumwise.errors import DatumwiseError
from datumwise.files import claim_folder


def test_a_folder_takes_only_the_settings_that_its_results_were_made_with(tmp_path):
    output = tmp_path / "runs" / "first"
    claim_folder(output, "run.json", {"corpus": "a", "seed": 0})
    claim_folder(output, "run.json", {"corpus": "a", "seed": 0})
    with pytest.raises(DatumwiseError, match="first was made with another seed"):
        claim_folder(output, "run.json", {"corpus": "a", "seed": 1})

    claim_folder(output, "run.json", {"corpus": "a", "seed": 1}, holds_results=False)
    with pytest.raises(DatumwiseError, match="another seed"):
        claim_folder(output, "run.json", {"corpus": "a", "seed": 0})


@pytest.mark.parametrize("holds_results", [True, False])
def test_a_folder_of_other_files_is_left_as_it_is(tmp_path, holds_results):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(DatumwiseError, match="neither an empty folder nor"):
        claim_folder(tmp_path, "run.json", {"seed": 0}, holds_results=holds_results)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
