import json
import string

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from conftest import TINY, people
from transformers import BartConfig, BartModel, BertConfig, BertForMaskedLM, BertTokenizer

from datumwise.cli.main import main
from datumwise.errors import DatumwiseError
from datumwise.evaluation.baselines.counts import mean_decimals
from datumwise.evaluation.baselines.embeddings import embed
from datumwise.evaluation.baselines.encoders import load_pretrained, load_text_encoder
from datumwise.evaluation.baselines.flat_text import FlatText
from datumwise.evaluation.baselines.tabert import load_tabert, tabert_encoder
from datumwise.evaluation.benchmark.claims import judge
from datumwise.evaluation.benchmark.plan import PROTOCOLS, SAME_TABLE, SHIFT, Detector, RowLimits, Run, load_budget
from datumwise.evaluation.benchmark.splits import Splits
from modeling_datumwise.configuration import DatumwiseConfig

CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "real",
    "text",
    *CHARACTERS,
    *(f"##{c}" for c in CHARACTERS),
]
RECORD = {"table": "shop", "names": ["id", "note"], "values": ["1234567", "[sep]"]}


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    """Tiny models in the folders `bert` and `bart`, and in `tabert` that BERT in the official checkpoint's format."""
    folder = tmp_path_factory.mktemp("encoders")
    torch.manual_seed(0)
    size = {"vocab_size": len(VOCABULARY), "pad_token_id": 0}
    bert = BertForMaskedLM(
        BertConfig(**size, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16)
    )
    halves = {f"{half}_{key}": 2 for half in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")}
    for name, model in {"bert": bert, "bart": BartModel(BartConfig(**size, d_model=16, **halves))}.items():
        model.save_pretrained(folder / name)
        BertTokenizer({token: i for i, token in enumerate(VOCABULARY)}).save_pretrained(folder / name)
    save_tabert(
        folder / "tabert", folder / "bert", {f"_bert_model.{key}": each for key, each in bert.state_dict().items()}
    )
    return folder


def save_tabert(folder, base, weights, **settings):
    folder.mkdir()
    (folder / "tb_config.json").write_text(json.dumps({"base_model_name": str(base), **settings}))
    torch.save(weights, folder / "model.bin")
    return folder


@pytest.fixture
def benchmark(tmp_path, corpus_folder, bag_cache):
    short = {"epochs": 2, "rows_per_epoch": 64, "batches": {"rows": 16, "tables": 4}}
    fast = short | {"trainer": {"learning_rate": 0.01, "bf16": False}}
    table = {
        "detector": "table",
        "bags": {"per_generator": 10, "rows": 16, "validation_rows": 16, "jobs": 1},
        "heads": {"steps": 10},
        "model": TINY | {"num_priors": 2, "num_datum_layers": 0},
    }
    budget = {
        "rows": {"train": 200, "validation": 16, "test": 24, "frozen": 24},
        "scratch": fast | {"model": TINY | {"num_datum_layers": 1, "num_row_layers": 1}},
        "counts": fast | {"rows_per_epoch": 160},
        "frozen": fast,
        "finetuned": fast | {"rows_per_epoch": 16},
        "table": fast | table,
    }
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(budget))
    common = ["benchmark", str(corpus_folder), f"--output={tmp_path / 'out'}", f"--budget={tmp_path / 'tiny.yaml'}"]
    return lambda options: main([*common, *options.split()])


def test_the_whole_pipeline(capsys, tmp_path, benchmark, encoders):
    pretrained = (
        f"frozen:{encoders}/bart tabert-input:{encoders}/bert tabert:{encoders}/tabert finetuned:{encoders}/bart+da"
    )
    own = "flat-text datum-wise datum-wise+da trees table-aware"
    assert benchmark(f"--tracks raw --folds 0 --detectors {own} {pretrained}") == 0
    assert benchmark("--folds 0 1 --detectors digits") == 0
    assert benchmark("--tracks raw --folds 0 --detectors trigrams trees --protocols cross-table same-table") == 0
    assert capsys.readouterr().out.endswith((tmp_path / "out/results.md").read_text() + "\n")

    results = json.loads((tmp_path / "out/results.json").read_text())
    lines = {(line["protocol"], line["track"], line["kind"]): line for line in results["results"]}
    assert len(results["results"]) == 13
    assert lines[SHIFT, "raw", "digits"]["auc"] > 0.9 > 0.7 > lines[SHIFT, "matched", "digits"]["auc"]
    assert min(lines[SHIFT, "raw", "trees"]["auc"], lines[SAME_TABLE, "raw", "trigrams"]["auc"]) > 0.8
    assert lines[SHIFT, "raw", "tabert"]["auc"] == lines[SHIFT, "raw", "tabert-input"]["auc"]  # the same weights
    assert len({tuple(line["auc_by_table"]) for line in results["results"] if line["by_fold"].keys() == {"0"}}) == 2
    findings = {claim["claim"]: claim["finding"] for claim in results["claims"]}
    assert len(findings) == 5
    assert findings["Shuffled columns do not hurt Datum-wise"] == "held"
    assert {path.stem for path in (tmp_path / "out/plots" / f"{SHIFT}-raw").glob("*.png")} == {
        *("learning-curves", "roc", "by-table", "by-generator")
    }


def test_finished_runs_are_kept_and_another_budget_is_refused(capsys, tmp_path, benchmark):
    options = "--tracks raw --detectors digits --folds 0"
    assert benchmark(options) == benchmark(f"{options} 1") == 0
    assert [line[-13:] for line in capsys.readouterr().err.splitlines() if line[0] == "["] == [
        "fold-0-seed-0",
        "fold-1-seed-0",
    ]
    for override, cause in ("counts.epochs=3", "another budget"), ("rows.test=40", "another rows setting"):
        assert benchmark(f"{options} --set {override}") == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--detectors gpt", "unknown detector"),
        ("--detectors digits+da", "nothing to adapt"),
        ("--detectors digits tabert:nowhere", "tb_config.json"),
        ("--detectors trees --protocols same-table", "nothing to run"),
        ("--tracks rounded", "unknown track"),
        ("--folds 3", "unknown fold"),
        ("--set scratch.epoch=2", "scratch.epoch"),
    ],
)
def test_mistakes_are_named_before_any_run(capsys, tmp_path, benchmark, options, cause):
    assert benchmark(options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out/runs").exists()


def test_the_papers_budget_has_the_papers_settings():
    budget = load_budget("paper", [])
    assert (budget.rows.train, budget.scratch.model, budget.scratch.trainer["learning_rate"]) == (None, {}, 1e-5)
    for frozen in budget.frozen, load_budget("cpu", []).frozen:
        assert (frozen.trainer["learning_rate"], frozen.epochs, frozen.patience) == (5e-5, 10, 3)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_parts_are_balanced_and_share_no_row(corpus_folder, protocol):
    splits = Splits(corpus_folder, "raw", RowLimits(test=40))
    tested = []
    for fold in range(3):
        run = Run(protocol, "raw", Detector.parse("digits"), fold, 0, "table3" if protocol == SAME_TABLE else None)
        parts = {part: rows.to_pandas() for part, rows in splits.parts(run).items()}
        rows = pd.concat(parts, names=["part"]).assign(text=lambda each: each["values"].map(tuple))
        assert rows.text.is_unique
        assert (rows.groupby(["part", "table"]).label.mean() == 0.5).all()
        assert set(rows.reset_index().groupby("table").part.nunique()) == {1 if protocol == SHIFT else 3}
        assert set(parts["test"].table.value_counts()) == {40}
        tested += rows.text["test"].tolist()
    assert len(set(tested)) == len(tested)


def test_a_claim_needs_its_whole_interval_on_one_side():
    findings = [judge(np.array([-0.01, 0, 0.01]) + mean, (0, np.inf))["finding"] for mean in (0.03, 0.02, -0.03)]
    assert findings == ["held", "undecided", "failed"]


def test_flat_text_depends_on_column_order_and_not_on_padding(tokenizer):
    torch.manual_seed(0)
    model = FlatText(DatumwiseConfig(**TINY, initializer_range=0.2)).eval()
    rows = [{"a": 1, "b": "x"}, {"b": "x", "a": 1}, {f"long name {i}": "z" * 30 for i in range(60)}]
    together, alone = (model(**tokenizer(each, packed=True, return_tensors="pt")) for each in (rows, rows[:1]))
    torch.testing.assert_close(together[:1], alone)
    assert not torch.allclose(together[0], together[1], atol=1e-3)


def test_decimals_are_counted_over_numbers_alone():
    assert mean_decimals(["1.25", "3", "a.bcdef", "1.5e-20"]) == 1


def test_tabert_linearisation(encoders):
    model, tokenizer = load_pretrained(str(encoders / "bert"))
    tokenize = tabert_encoder(model, tokenizer, {"shop": "a b"}).tokenize
    row = tokenize(RECORD | {"values": ["1234567", "x"]})
    tokens = " ".join(tokenizer.convert_ids_to_tokens(row["input_ids"])).replace(" ##", "")
    assert tokens == "[CLS] a b [SEP] id | real | 12345 [SEP] note | text | x [SEP]"
    assert row["token_type_ids"] == [0] * 4 + [1] * 20
    assert tokenize(RECORD | {"values": ["1", "[SEP]"]})["input_ids"].count(tokenizer.sep_token_id) == 3
    wide = tokenize(RECORD | {"names": ["a"] * 84 + ["bbbbbb", ""], "values": ["1"] * 86})
    assert len(wide["input_ids"]) == 4 + 84 * 6


def test_the_tabert_loader_is_strict(tmp_path, encoders):
    weights = torch.load(encoders / "tabert/model.bin")
    older = {key.removeprefix("_bert_model."): each for key, each in weights.items()}
    older["bert.pooler.dense.bias"] = torch.zeros(16)
    name = "encoder.layer.0.output.dense.weight"
    for folder in encoders / "tabert", save_tabert(tmp_path / "older", encoders / "bert", older):
        assert load_tabert(folder)[0].state_dict()[name].equal(older[f"bert.{name}"])
    faults = {
        "Missing key": ({key: each for key, each in older.items() if not key.endswith(name)}, {}),
        "Unexpected key": (older | {"vertical.weight": torch.zeros(1)}, {}),
        "K=1": (older, {"num_vertical_layers": 3}),
        "Weights only": ({"code": print}, {}),
    }
    for cause, (stored, settings) in faults.items():
        with pytest.raises(DatumwiseError, match=cause):
            load_tabert(save_tabert(tmp_path / cause, encoders / "bert", stored, **settings))


def test_embeddings_are_cached_by_weights_and_tokens(monkeypatch, tmp_path, encoders):
    monkeypatch.setattr("modeling_datumwise.hardware.has_bf16", lambda device: False)
    encoder = load_text_encoder(str(encoders / "bart"))
    records = [RECORD | {"values": ["7" * length, "x"]} for length in (90, 1, 40)]
    first = embed(encoder, records, tmp_path)
    alone = encoder.model.model(torch.tensor([encoder.tokenize(records[1])["input_ids"]])).last_hidden_state[0, 0]
    np.testing.assert_allclose(first[1], alone.detach(), atol=1e-5)
    with monkeypatch.context() as patch:
        patch.setattr(encoder.model, "forward", None)
        np.testing.assert_array_equal(embed(encoder, records[::-1], tmp_path), first[::-1])
    encoder.model.model.layernorm_embedding.bias.data[0] += 1
    assert not np.allclose(embed(encoder, records, tmp_path), first)


def test_the_prediction_suite(capsys, tmp_path, encoders):
    for name, columns in {"incomes": ["age", "job", "height", "income"], "jobs": ["age", "member", "job"]}.items():
        (tmp_path / "corpus" / name).mkdir(parents=True)
        people(150)[columns].to_csv(tmp_path / "corpus" / name / "real.csv", index=False)
    command = [
        "benchmark",
        str(tmp_path / "corpus"),
        f"--output={tmp_path / 'out'}",
        "--base=datumwise-base",
        "--seeds=1",
    ]
    command += [
        f"--set={each}"
        for each in (
            "rows.few=48",
            f"encoder={encoders / 'bart'}",
            "scratch.num_train_epochs=1",
            "finetuned.num_train_epochs=3",
        )
    ]
    assert main([*command, "--methods", "linear"]) == main(command) == 0
    assert "| Mean R² |" in capsys.readouterr().out
    results = pd.DataFrame(json.loads((tmp_path / "out/results.json").read_text())["results"])
    assert not results.duplicated(["table", "method", "labels", "metric"]).any()
    scores = results[results.labels == "few"].pivot(index="table", columns="method", values="score")
    assert scores.shape == (2, 7)
    assert (scores[["linear", "probe", "finetuned"]] > 0.6).all(axis=None)
    assert results[results.metric == "surprise"].score.mean() > 0.5

    for options, cause in (
        ("--methods=oracle", "unknown method"),
        ("--folds=1", "no use"),
        ("--set=rows.few=9", "another"),
    ):
        assert main([*command, options]) == 2
        assert cause in capsys.readouterr().err
