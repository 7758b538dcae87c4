import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import datumwise
from datumwise.checkpoints import BUNDLED
from datumwise.cli.main import main


@pytest.fixture
def file(tmp_path, frame):
    frame.to_csv(tmp_path / "people.csv")
    return str(tmp_path / "people.csv")


def test_json_and_row_scores(capsys, tmp_path, file, frame, checkpoint):
    assert main(["detect", file, "--json", "--model", checkpoint, "--rows", str(tmp_path / "rows.csv")]) == 0
    scores = datumwise.detect(frame, model=checkpoint).row_scores
    result = json.loads(capsys.readouterr().out)
    assert result.pop("note").startswith("a row model")
    assert result == {
        "file": file,
        "n_rows": 400,
        "n_columns": 6,
        "model": checkpoint,
        "score": pytest.approx(scores.mean(), abs=1e-6),
        "p_value": None,
        "verdict": "inconclusive",
        "synthetic_share": None,
        "ignored_columns": {"(column 1)": "saved index"},
        "evidence": [],
        "stretches": [],
        "groups": None,
        "reference": None,
    }
    expected = pd.DataFrame({"file": file, "row": range(400), "score": scores})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "rows.csv"), expected)


@pytest.mark.parametrize("name", BUNDLED)
def test_order_of_rows_and_columns_changes_nothing_at_all(frame, name):
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    plain, result = datumwise.detect(frame, model=name), datumwise.detect(shuffled, model=name)
    assert result.to_dict() == plain.to_dict()
    np.testing.assert_array_equal(result.row_scores, plain.row_scores[shuffled.index])


def test_a_bad_file_is_reported_and_the_rest_are_scored(capsys, tmp_path, file, checkpoint):
    absent = str(tmp_path / "absent.csv")
    assert main(["detect", absent, file, "--json", "--model", checkpoint, "--rows", str(tmp_path / "r.parquet")]) == 2
    output = capsys.readouterr()
    bad, good = map(json.loads, output.out.splitlines())
    assert bad == {"file": absent, "error": "No such file or directory"}
    assert output.err == f"datumwise: {absent}: No such file or directory\n"
    assert good["n_rows"] == len(pd.read_parquet(tmp_path / "r.parquet")) == 400


def test_an_input_is_never_overwritten(capsys, tmp_path, file):
    before = Path(file).read_bytes()
    (tmp_path / "link.csv").symlink_to(file)
    assert main(["detect", file, "--rows", str(tmp_path / "link.csv")]) == 2
    assert "also an input" in capsys.readouterr().err
    assert Path(file).read_bytes() == before


@pytest.mark.parametrize("name", BUNDLED)
def test_a_table_without_usable_columns_is_inconclusive(name):
    result = datumwise.detect(pd.DataFrame({"id": range(200)}), model=name)
    assert (result.verdict, result.score, result.n_columns) == ("inconclusive", None, 0)
    assert np.isnan(result.row_scores).all()


def test_names_cannot_steer_the_terminal(capsys, tmp_path, frame, checkpoint):
    frame.assign(**{"\x1b[2Jnote": None}).to_csv(tmp_path / "t.csv", index=False)
    main(["detect", str(tmp_path / "t.csv"), "--model", checkpoint])
    assert "left out (empty): \\x1b[2Jnote" in capsys.readouterr().out


def test_unusable_models_name_their_cause(tmp_path, frame, checkpoint):
    with pytest.raises(datumwise.DatumwiseError, match="datumwise-row"):
        datumwise.detect(frame, model="datumwise-rwo")
    future = shutil.copytree(checkpoint, tmp_path / "future")
    (future / "config.json").write_text(
        json.dumps(json.loads((future / "config.json").read_text()) | {"format_version": 99})
    )
    with pytest.raises(datumwise.DatumwiseError, match="upgrade datumwise"):
        datumwise.detect(frame, model=future)


def test_help_imports_neither_torch_nor_transformers():
    command = [
        sys.executable,
        "-X",
        "importtime",
        shutil.which("datumwise", path=Path(sys.executable).parent),
        "--help",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "detect" in done.stdout
    assert "torch" not in done.stderr
    assert "transformers" not in done.stderr
    assert "pandas" not in done.stderr
