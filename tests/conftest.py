import gc
import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings

import datumwise
from datumwise.checkpoints import save_checkpoint

# The tests' Hub is on loopback, and a timeout that is set for another may be too large for a socket.
os.environ.pop("HF_HUB_ETAG_TIMEOUT", None)
constants.HF_HUB_ETAG_TIMEOUT = constants.DEFAULT_ETAG_TIMEOUT

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")

TINY = {
    "hidden_size": 24,
    "intermediate_size": 32,
    "num_attention_heads": 3,
    "num_datum_layers": 2,
    "num_row_layers": 2,
}


def pytest_configure():
    os.environ["OMP_NUM_THREADS"] = "1"  # for pytest's workers, which share the cores, and the processes they launch


def pytest_runtest_setup(item):
    if item.get_closest_marker("ctgan") and not find_spec("ctgan"):
        pytest.skip("needs the ctgan extra")


def pytest_collection_finish():
    gc.freeze()  # every Trainer starts with a full collection, which would walk all that was imported


def pytest_unconfigure():
    gc.unfreeze()  # or Triton reports its objects as leaked


def people(n_rows=400, seed=0):
    """A table with heaps, gaps, dates and columns that depend on each other."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, n_rows)
    job = np.where(age > 65, "Retired", rng.choice(["Clerk", "Nurse", "Smith"], n_rows, p=[0.6, 0.3, 0.1]))
    return pd.DataFrame(
        {
            "age": age,
            "job": job,
            "income": (20_000 + 600 * age + rng.normal(0, 5_000, n_rows)).round(-2).astype(int),
            "height": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(1.7, 0.1, n_rows).round(2)),
            "member": rng.random(n_rows) < 0.3,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), unit="D"),
        }
    )


def orders(n_rows=1000, seed=0):
    """A table with the habits of real ones: skew, round numbers, rare categories, and rules that hold exactly."""
    rng = np.random.default_rng(seed)
    town = rng.zipf(1.5, n_rows) % 23
    age = (18 + rng.gamma(3, 6 + town % 4, n_rows)).astype(int)
    items = 1 + rng.poisson(age / 25)
    goods = (items * rng.choice([9.99, 14.5, 24.99, 39, 120], n_rows, p=[0.4, 0.3, 0.15, 0.1, 0.05])).round(2)
    weight = (0.1 + items * rng.lognormal(0.5, 0.8, n_rows)).round(1)
    postage = (3 + 1.5 * (town % 4) + 2 * np.sqrt(weight).round()).round(2)
    total = (goods + postage).round(2)
    return pd.DataFrame(
        {
            "age": age,
            "town": [f"Town {each}" for each in town],
            "zone": np.array(["North", "East", "South", "West"])[town % 4],
            "items": items,
            "weight": weight,
            "goods": goods,
            "postage": postage,
            "total": total,
            "paid": np.where(rng.random(n_rows) < 0.7, total, (total * rng.random(n_rows)).round()),
            "tip": 5 * rng.poisson(items * 0.8),
        }
    )


def launch(*arguments):
    """`accelerate launch` with two processes on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    command = [Path(sys.executable).with_name("accelerate"), "launch", *options, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)


def make_model(**overrides):
    """Random weights, large enough that every part of the input moves the score."""
    torch.manual_seed(0)
    model = datumwise.DatumwiseForSequenceClassification(datumwise.DatumwiseConfig(**TINY | overrides))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


@pytest.fixture
def frame():
    return people()


@pytest.fixture
def model():
    return make_model()


@pytest.fixture(scope="session")
def tokenizer():
    return datumwise.DatumwiseTokenizer()


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, tokenizer):
    folder = tmp_path_factory.mktemp("models") / "tiny"
    save_checkpoint(make_model(), tokenizer, folder, {})
    return str(folder)


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    """Nine tables, each with two generators that leave their numbers unrounded."""
    folder = tmp_path_factory.mktemp("corpus")
    for i in range(9):
        real = people(120 + 10 * i, seed=i).add_suffix(f"_{i}")
        (folder / f"table{i}").mkdir()
        real.to_csv(folder / f"table{i}" / "real.csv", index=False)
        for name in ("copula", "independent"):
            twin = datumwise.make_generator(name, habit="unrounded", seed=i).fit(real).sample(len(real))
            twin.to_csv(folder / f"table{i}" / f"{name}.csv.gz", index=False)
    return folder


@pytest.fixture
def bag_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path_factory.getbasetemp() / "bags")
