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
from datumwise.report.summary import summarise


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
        "sheet": None,
        "n_rows": 400,
        "n_columns": 6,
        "model": checkpoint,
        "score": pytest.approx(scores.mean(), abs=1e-6),
        "p_value": None,
        "q_value": None,
        "alpha": 0.01,
        "stratum": None,
        "origin": None,
        "generator_family": None,
        "undone_edits": [],
        "verdict": "inconclusive",
        "synthetic_share": None,
        "ignored_columns": {"(column 1)": "saved index"},
        "passed_over": [],
        "evidence": [],
        "irregularities": [],
        "stretches": [],
        "groups": None,
        "reference": None,
    }
    expected = pd.DataFrame({"file": file, "row": range(400), "score": scores, "line": range(2, 402)})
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
    assert output.err == f"datumwise: {absent}: No such file or directory\n2 tables: 1 inconclusive, 1 not read.\n"
    assert good["n_rows"] == len(pd.read_parquet(tmp_path / "r.parquet")) == 400


def test_nothing_that_one_path_does_costs_the_others_their_results(monkeypatch, capsys, tmp_path, file, checkpoint):
    def read_input(path, **options):
        if str(path) == "cursed.csv":
            raise OverflowError("out of range")
        return datumwise.tables.read_input(path, **options)

    monkeypatch.setattr("datumwise.tables.catalogue.read_input", read_input)
    (tmp_path / "empty").mkdir()
    rows = tmp_path / "rows.csv"
    rows.touch()
    paths = ["cursed.csv", str(tmp_path / "empty"), "x" * 300, file]
    assert main(["detect", *paths, "--json", "--model", checkpoint, "--rows", str(rows)]) == 2
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(each["file"], "error" in each) for each in results] == [(path, path != file) for path in paths]
    assert len(pd.read_csv(rows)) == 400


def test_scores_are_joined_back_by_line_or_index(tmp_path, frame, checkpoint):
    lines = frame.to_csv(index=False).splitlines()
    path = tmp_path / "t.csv"
    path.write_text("\n".join([*lines[:4], ",,,,,", *lines[4:], ",Total,99000000,,,", ""]))
    clean = datumwise.detect(frame, model=checkpoint).row_scores

    result = datumwise.detect(path, model=checkpoint)
    assert result.passed_over == [{"reason": "summary", "unit": "line", "first": 403, "last": 403}]
    assert "passed over (summary): line 403" in summarise(result)
    joined = datumwise.read_records(path).assign(score=result.indexed_scores)
    assert joined.index.tolist() == [2, 3, 4, *range(6, 403)]
    assert (joined.age.astype(int).tolist(), joined.score.tolist()) == (frame.age.tolist(), clean.tolist())

    given = pd.read_csv(path).rename(index="r{}".format)
    result = datumwise.detect(given, model=checkpoint)
    assert result.passed_over == [{"reason": "summary", "unit": "row", "first": 401, "last": 401}]
    scores = given[::-1].assign(score=result.indexed_scores).score[::-1]
    assert scores.index[scores.isna()].tolist() == ["r3", "r401"]
    np.testing.assert_allclose(scores.dropna(), clean, atol=0.02)


def test_ignored_and_grouping_columns_are_not_scored(capsys, tmp_path, frame):
    frame.assign(Site=["Lund", "Oslo"] * 200, fold=np.arange(400) % 5).to_csv(tmp_path / "t.csv", index=False)
    assert main(["detect", str(tmp_path / "t.csv"), "--json", "--by=site", "--ignore=fold", "--ignore=job"]) == 0
    result = json.loads(capsys.readouterr().out)
    reasons = {"Site": "used for grouping", "fold": "ignored on request", "job": "ignored on request"}
    assert (result["ignored_columns"], len(result["groups"])) == (reasons, 2)
    assert result["score"] == datumwise.detect(frame.drop(columns="job")).score
    assert result["score"] == datumwise.detect(frame, ignore="job").score
    with pytest.raises(datumwise.DatumwiseError, match="cannot ignore 'jbo': choose from age, job"):
        datumwise.detect(frame, ignore=["jbo"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_replaced_output_keeps_its_permissions(tmp_path):
    (path := tmp_path / "private.csv").touch(0o600)
    datumwise.tables.write_frame(pd.DataFrame({"a": [1]}), path)
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "a\n1\n")


def test_an_output_that_is_a_loop_of_links_is_refused(capsys, tmp_path, file):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    assert main(["detect", file, "--rows", str(tmp_path / "loop.csv")]) == 2
    assert "symbolic links" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    ["detect t.csv --rows {}/r.csv", "synthesize {} --generator copula --output o.csv", "corpus {} --output c"],
)
def test_file_names_in_errors_stay_text(monkeypatch, capsys, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    assert main(command.format("\x1b[2Jname").split()) == 2
    assert "\\x1b[2Jname" in capsys.readouterr().err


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
