"""Finding, loading and saving checkpoints."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import LocalTokenNotFoundError, RevisionNotFoundError, StrictDataclassError
from huggingface_hub.utils import httpx
from safetensors import SafetensorError
from transformers import PreTrainedModel
from transformers.utils import logging

from datumwise.errors import DatumwiseError, ModelError, one_line
from datumwise.files import atomic, file_hash
from modeling_datumwise.modeling import (
    DETECTION_TASK,
    DatumwiseForMaskedDatums,
    DatumwiseForSequenceClassification,
    DatumwiseForTableClassification,
)
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

BUNDLED = ("datumwise-row", "datumwise-table")  # the detectors
BASE = "datumwise-base"
_ROOT = Path(__file__).parents[1]  # of a checkout, or else the folder of installed packages
_BUNDLE = _ROOT / ("hub_card" if (_ROOT / "hub_card" / BUNDLED[0]).is_dir() else "datumwise_checkpoints")
_DATA_FILES = ["*.json", "*.safetensors", "README.md"]
_KEPT_FILES = ("README.md", "training.json")
_HUB_ERRORS = (OSError, ValueError, httpx.HTTPError)


def locate(name: str | Path) -> Path:
    """The folder of a bundled name, a local checkpoint or a Hub repository, whose code is not fetched.

    `owner/name@revision` pins a repository's branch, tag or commit.
    """
    if name in (*BUNDLED, BASE):
        return _BUNDLE / name
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    # A mistyped local path is not sent to the Hub: `runs/best` is no repo id where the folder `runs` exists.
    repo_id, _, revision = str(name).partition("@")
    if isinstance(name, str) and repo_id.count("/") == 1 and name[0].isalnum() and not Path(repo_id).parent.exists():
        try:
            return Path(snapshot_download(repo_id, revision=revision or None, allow_patterns=_DATA_FILES))
        except _HUB_ERRORS as error:
            message = f"the model {name} is not a folder, and the Hub did not provide it: {_why(error)}"
            raise ModelError(message) from error
    raise ModelError(f"the model {name} is not a folder, a Hub repository or one of {', '.join([*BUNDLED, BASE])}")


def _why(error: BaseException) -> str:
    """A failed exchange with the Hub, as its user can act on it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, RevisionNotFoundError):
            return "the repository has no such revision"
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status == HTTPStatus.UNAUTHORIZED or isinstance(cause, LocalTokenNotFoundError):
            return "log in with `hf auth login`, and check the repository's name"
        if status == HTTPStatus.NOT_FOUND:
            return "there is no such repository, or your account cannot see it"
        if isinstance(cause, httpx.TransportError):
            return f"the connection failed ({one_line(cause)})"
        cause = cause.__cause__
    return one_line(error)


def load_checkpoint(name: str | Path) -> tuple[Any, DatumwiseTokenizer]:
    """The model with its head, and its tokenizer, built from this package's classes. No code of the checkpoint's is
    run."""
    folder = locate(name)
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if config.get("model_type") != "datumwise":
            raise ValueError("it is not a Datumwise checkpoint")
        kind: Any = DatumwiseForSequenceClassification
        if config.get("num_column_features"):
            kind = DatumwiseForTableClassification
        elif DatumwiseForMaskedDatums.__name__ in (config.get("architectures") or ()):
            kind = DatumwiseForMaskedDatums
        with no_progress_bars():
            model, report = kind.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {min(report['missing_keys'])}")
        return model, DatumwiseTokenizer.from_pretrained(folder)
    except (OSError, ValueError, RuntimeError, SafetensorError, StrictDataclassError) as error:
        raise ModelError(f"cannot load the model {name}: {one_line(error)}") from error


def save_checkpoint(
    model: PreTrainedModel, tokenizer: DatumwiseTokenizer, output: Path, texts: Mapping[str, str]
) -> None:
    """Write a complete Hub repository, code included, with `texts` as further files."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise DatumwiseError(f"cannot write {output}: it exists and is not an empty folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with atomic(output) as folder, no_progress_bars():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")


def export(name: str | Path, output: str | Path, *, push: str | None = None, public: bool = False) -> None:
    """Write a checkpoint as a Hub repository in `output`, and upload it to the repo id `push`, if given.

    A folder that holds this very export already is kept, so a push that failed can be run again.
    """
    source, output = locate(name), Path(output).expanduser()
    model, tokenizer = load_checkpoint(source)
    texts = {"README.md": _DETECTOR_CARD if model.config.is_detector else _OTHER_CARD}
    texts |= {file: (source / file).read_text(encoding="utf-8") for file in _KEPT_FILES if (source / file).exists()}
    with TemporaryDirectory() as scratch:
        is_done = False
        if (output / "config.json").is_file():
            save_checkpoint(model, tokenizer, Path(scratch, "export"), texts)
            is_done = _contents(Path(scratch, "export")) == _contents(output)
    if not is_done:
        save_checkpoint(model, tokenizer, output, texts)
    if push:
        try:
            api = HfApi()
            repo_id = api.create_repo(push, private=not public, exist_ok=True).repo_id
            api.upload_folder(repo_id=repo_id, folder_path=output, commit_message="Upload a Datumwise checkpoint")
        except _HUB_ERRORS as error:
            raise DatumwiseError(f"wrote {output}, but could not push it to {push}: {_why(error)}") from error


def _contents(folder: Path) -> dict[str, str | None]:
    return {path.name: file_hash(path) if path.is_file() else None for path in folder.iterdir()}


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """Without Transformers' own, for weights that load and save in milliseconds."""
    previous = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)


_DETECTOR_CARD = f"""---
library_name: transformers
tags: [tabular, synthetic-data-detection, custom_code]
---

# A Datumwise detector

Scores each row of a table as real or generated. Load it with
`pipeline("{DETECTION_TASK}", model=REPO_ID, trust_remote_code=True)`. A score is evidence, not proof.
"""

_OTHER_CARD = """---
library_name: transformers
tags: [tabular, custom_code]
---

# A Datumwise model

Reads the rows of a table. Load it and its tokenizer with the Auto classes and `trust_remote_code=True`.
"""
