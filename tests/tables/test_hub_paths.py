"""Tables at hf:// paths, from a Hub on 127.0.0.1."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from conftest import people
from huggingface_hub import constants

import datumwise
from datumwise.cli.main import main

COMMIT = "b" * 40
FILES = {
    "a [1].CSV": people(30).to_csv(index=False).encode(),
    "data/train-00000-of-00002.parquet": people(20).to_parquet(),
    "data/train-00001-of-00002.parquet": people(25).to_parquet(),
    "dataset_infos.json": b"{}",
    "picture.png": b"never fetched",
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, status, headers = unquote(self.path.partition("?")[0]), 200, {"X-Repo-Commit": COMMIT}
        if found := re.fullmatch(r"/datasets/lab/people/resolve/\w+/(.+)", path):
            body = FILES[found[1]]
            headers["ETag"] = hashlib.sha1(body).hexdigest()
            self.server.fetched.add(found[1])
        elif path.startswith("/api/datasets/lab/people/tree/"):
            facts = {name: {"size": len(data), "oid": hashlib.sha1(data).hexdigest()} for name, data in FILES.items()}
            body = json.dumps([{"type": "file", "path": name} | each for name, each in facts.items()]).encode()
        elif path.startswith("/api/datasets/lab/people"):
            body = json.dumps({"id": "lab/people", "sha": COMMIT}).encode()
        else:
            body, status, headers = b"{}", 404, {"X-Error-Code": "RepoNotFound"}
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url, server.fetched = f"http://127.0.0.1:{server.server_port}", set()
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(tmp_path / "cache")}
        for name, value in (settings | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}).items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_alone(hub, checkpoint):
    result = datumwise.detect(uri := "hf://datasets/lab/people@main/a [1].CSV", model=checkpoint)
    assert (result.file, result.n_rows, hub.fetched) == (uri, 30, {"a [1].CSV"})


def test_a_repository_is_a_folder(hub, capsys, checkpoint):
    assert main(["detect", "hf://datasets/lab/people", "--json", "--model", checkpoint]) == 0
    found = {each["file"]: each["n_rows"] for each in map(json.loads, capsys.readouterr().out.splitlines())}
    assert found == {"hf://datasets/lab/people/a [1].CSV": 30, "hf://datasets/lab/people/data": 45}
    assert hub.fetched == FILES.keys() - {"picture.png", "dataset_infos.json"}


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("hf://datasets/lab/absent", "no dataset lab/absent"),
        ("hf://datasets/lab/people/absent.csv", "no table at this path"),
        ("hf://datasets", "looks like"),
    ],
)
def test_a_wrong_path_names_its_cause(hub, uri, cause):
    with pytest.raises(datumwise.DatumwiseError, match=cause):
        datumwise.read_records(uri)
