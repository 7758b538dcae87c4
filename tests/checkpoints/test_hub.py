import json
import os
import subprocess
import sys

import loopback_hub
import pytest

import datumwise
from datumwise.checkpoints import BUNDLED
from datumwise.cli.main import main

PUSH = """
import sys
from datumwise.cli.main import main
for name in sys.argv[1:]:
    assert main(["export", name, "--output", name + "-export", "--push", "test/" + name]) == 0
assert main(["detect", "people.csv", "--json", "--model", "test/" + name]) == 0
"""

LOAD = """
import json, sys
sys.modules["datumwise"] = None  # any import of the package now fails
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
print(json.dumps(results))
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

        by_repo_id, results = run(PUSH, "author"), run(LOAD, "user")

    assert [request["visibility"] for request in hub.created] == ["private"] * len(BUNDLED)
    assert by_repo_id["score"] == datumwise.detect(frame, model=BUNDLED[-1]).score
    for name in BUNDLED:
        assert b"## Limits" in hub.repos[f"test/{name}"]["README.md"]
        assert results[name]["pipeline"] == pytest.approx(datumwise.detect(frame, model=name).row_scores, abs=1e-6)
        in_fp32 = datumwise.detect(frame, model=name, bf16=False).row_scores
        assert results[name]["classifier"] == pytest.approx(in_fp32[:3], abs=1e-4)
        assert results[name]["embeddings"] == [3, datumwise.load_checkpoint(name)[0].config.hidden_size]


def test_export_leaves_a_used_folder_alone(capsys, tmp_path, checkpoint):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["export", checkpoint, "--output", str(tmp_path)]) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
