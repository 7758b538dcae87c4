import json

import pytest
from conftest import orders

import datumwise
from datumwise.cli.main import main

SHORT = (
    "epochs=1 rows_per_epoch=1024 heads.steps=9 bags.jobs=1 bags.rows=16 bags.validation_rows=16 bags.per_generator=14"
)


@pytest.fixture
def finetune(tmp_path):
    (tmp_path / "own").mkdir()
    for i in range(3):
        orders(130, seed=i).to_csv(tmp_path / "own" / f"month{i}.csv", index=False)
    command = ["finetune", str(tmp_path / "own"), f"--output={tmp_path / 'tuned'}", "--generators", "copula"]
    return lambda *options: main([*command, *(f"--set={each}" for each in SHORT.split()), *options])


def test_from_a_folder_of_real_tables_to_a_calibrated_model(capsys, tmp_path, finetune):
    assert finetune() == 2
    assert "needs 4 tables" in capsys.readouterr().err
    orders(130, seed=3).to_excel(tmp_path / "own/month3.xlsx", index=False)
    orders(130, seed=4).to_parquet(tmp_path / "own/month4.parquet")
    assert finetune() == 0
    output = capsys.readouterr()
    assert "no p-value is below 0.333" in output.err

    model = output.out.strip()
    tables = json.loads((tmp_path / "tuned/run/final/training.json").read_text())["tables"]
    assert [len(tables[part]) for part in ("train", "validation", "calibration")] == [2, 1, 2]
    twin = datumwise.make_generator("independent").fit(orders(seed=9)).sample(500)
    tuned, released = datumwise.detect(twin, model=model, alpha=0.4), datumwise.detect(twin)
    assert (tuned.verdict, tuned.p_value) == ("synthetic", 1 / 3)
    assert 0 < abs(tuned.row_scores - released.row_scores).mean() < 0.1


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--set=start_from=datumwise-row", "is no table model"), ("--set=model.hidden_size=8", "fixes the model's shape")],
)
def test_a_wrong_start_is_refused_before_any_work(capsys, tmp_path, finetune, option, cause):
    assert finetune(option) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "tuned").exists()
