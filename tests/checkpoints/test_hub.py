import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import loopback_hub
import pytest
from huggingface_hub import HfApi, snapshot_download
from old_checkpoints import write_format_2

import datumwise
import modeling_datumwise
import tokenization_datumwise
from datumwise.checkpoints import BASE, BUNDLED, locate
from datumwise.cli.main import main

PUSH = """
import sys
from datumwise.cli.main import main
for name in ["datumwise-base", *sys.argv[1:]]:
    assert main(["export", name, "--output", name + "-export", "--push", "test/" + name]) == 0
assert main(["detect", "people.csv", "--json", "--model", "test/" + name]) == 0
"""

PACKAGES = ("datumwise", "modeling_datumwise", "tokenization_datumwise")
UNINSTALL = f"import sys; sys.modules.update(dict.fromkeys({PACKAGES}))"  # any import of them now fails

LOAD = """
import json, sys
import pandas as pd
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

frame, results = pd.read_csv("people.csv"), {}
for name in sys.argv[1:]:
    repo = "test/" + name
    tokenizer = AutoTokenizer.from_pretrained(repo, trust_remote_code=True)
    inputs = tokenizer(frame[:3], context=tokenizer.profile(frame), return_tensors="pt")
    classifier = AutoModelForSequenceClassification.from_pretrained(repo, trust_remote_code=True)
    detector = pipeline("synthetic-row-detection", model=repo, trust_remote_code=True)
    results[name] = {
        "classifier": classifier(**inputs).logits[:, 0].sigmoid().tolist(),
        "embeddings": AutoModel.from_pretrained(repo, trust_remote_code=True)(**inputs).pooler_output.shape,
        "pipeline": [row["score"] for row in detector(frame)],
    }

base, remote = "test/datumwise-base", {"trust_remote_code": True}
tokenizer = AutoTokenizer.from_pretrained(base, **remote)
inputs = tokenizer(frame[:3], context=tokenizer.profile(frame), return_tensors="pt")
logits = AutoModelForSequenceClassification.from_pretrained(base, num_labels=5, **remote)(**inputs).logits
filled = pipeline("fill-cells", model=base, **remote)(frame, columns="height")["filled"]
results["base"] = {"logits": logits.shape, "filled": filled.height.tolist()}
print(json.dumps(results))
"""

LOAD_FROM_INSIDE = """
import json
import pandas as pd
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

for auto_class in AutoModel, AutoModelForSequenceClassification, AutoTokenizer:
    assert type(auto_class.from_pretrained(".", trust_remote_code=True)).__module__.startswith("transformers_modules")
detector = pipeline("synthetic-row-detection", model=".", trust_remote_code=True, bf16=False)
print(json.dumps([row["score"] for row in detector(pd.read_csv("../people.csv"))]))
"""


def test_pushed_checkpoints_load_by_repo_id_without_the_package(tmp_path, frame):
    frame.to_csv(tmp_path / "people.csv", index=False)
    with loopback_hub.serve() as hub:

        def run(script, home):
            settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / home), "HF_TOKEN": "hf_test"}
            environment = os.environ | settings | {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
            done = subprocess.run(
                [sys.executable, "-c", script, *BUNDLED], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout.splitlines()[-1])

        by_repo_id, results = run(PUSH, "author"), run(UNINSTALL + LOAD, "user")

    assert [request["visibility"] for request in hub.created] == ["private"] * (1 + len(BUNDLED))
    filled = datumwise.CellFillingPipeline(*datumwise.load_checkpoint(BASE))(frame, columns="height")["filled"]
    assert results["base"] == {"logits": [3, 5], "filled": filled.height.tolist()}
    assert by_repo_id["score"] == datumwise.detect(frame, model=BUNDLED[-1]).score
    for name in BUNDLED:
        assert b"## Limits" in hub.repos[f"test/{name}"]["README.md"]
        assert results[name]["pipeline"] == pytest.approx(datumwise.detect(frame, model=name).row_scores, abs=1e-6)
        in_fp32 = datumwise.detect(frame, model=name, bf16=False).row_scores
        assert results[name]["classifier"] == pytest.approx(in_fp32[:3], abs=1e-4)
        assert results[name]["embeddings"] == [3, datumwise.load_checkpoint(name)[0].config.hidden_size]


@pytest.mark.parametrize("prelude", ["", UNINSTALL], ids=["installed", "not installed"])
def test_an_old_checkpoint_exported_anew_loads_from_inside_its_folder(tmp_path, frame, prelude):
    """Python then looks for every module in that folder first. The old checkpoint names files that are gone."""
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    write_format_2(old)
    datumwise.export(old, new)
    frame.to_csv(tmp_path / "people.csv", index=False)

    environment = os.environ | {"HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", prelude + LOAD_FROM_INSIDE]
    done = subprocess.run(command, cwd=new, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = datumwise.detect(frame, model=old, bf16=False).row_scores
    assert json.loads(done.stdout.splitlines()[-1]) == pytest.approx(expected, abs=1e-6)


def test_no_exported_file_hides_a_standard_module_or_one_of_our_packages(tmp_path, checkpoint):
    datumwise.export(checkpoint, tmp_path / "export")
    modules = {path.stem for path in (tmp_path / "export").glob("*.py")}
    assert {"modeling", "pipeline", "tokenizer"} < modules
    assert modules & {*sys.stdlib_module_names, *PACKAGES} == set()


def test_the_model_and_the_tokenizer_share_no_file_name():
    """An export holds the files of both in one folder, where one would replace the other."""
    model_files, tokenizer_files = (
        {path.name for path in Path(package.__file__).parent.glob("*.py")}
        for package in (modeling_datumwise, tokenization_datumwise)
    )
    assert model_files & tokenizer_files == {"__init__.py"}


def test_export_leaves_a_used_folder_alone(capsys, tmp_path, checkpoint):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["export", checkpoint, "--output", str(tmp_path)]) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with loopback_hub.serve() as server:
        options = {"endpoint": server.url, "token": "hf_test"}
        monkeypatch.setattr("datumwise.checkpoints.HfApi", partial(HfApi, **options))
        download = partial(snapshot_download, cache_dir=tmp_path / "cache", **options)
        monkeypatch.setattr("datumwise.checkpoints.snapshot_download", download)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
        yield server


@pytest.mark.parametrize(("fault", "advice"), [("drop", "the connection failed"), (401, "hf auth login")])
def test_a_failed_exchange_is_explained_and_can_be_retried(capsys, tmp_path, checkpoint, hub, fault, advice):
    push = ["export", checkpoint, "--output", str(tmp_path / "export"), "--push", "test/tiny"]
    hub.fault = fault
    assert main(push) == 2
    assert advice in capsys.readouterr().err
    with pytest.raises(datumwise.DatumwiseError, match=advice):
        locate("test/tiny")

    hub.fault = None
    assert main(push) == 0
    assert (locate("test/tiny@refs/pr/1") / "model.safetensors").read_bytes() == hub.repos["test/tiny"][
        "model.safetensors"
    ]
    assert "/api/models/test/tiny/revision/refs%2Fpr%2F1" in hub.asked


def test_export_keeps_another_export_and_one_that_was_edited(tmp_path, checkpoint):
    datumwise.export(checkpoint, tmp_path)
    (tmp_path / "README.md").write_text("mine")
    for name in checkpoint, "datumwise-table":
        with pytest.raises(datumwise.DatumwiseError, match="not an empty folder"):
            datumwise.export(name, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
