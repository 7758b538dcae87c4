"""Finding, loading and saving checkpoints."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, StrictDataclassError
from safetensors import SafetensorError
from transformers.dynamic_module_utils import get_relative_import_files
from transformers.utils import logging

import modeling_datumwise
from datumwise.errors import DatumwiseError, ModelError, one_line
from datumwise.files import atomic
from modeling_datumwise.modeling import DatumwiseForSequenceClassification, DatumwiseForTableClassification
from tokenization_datumwise.tokenizer import DatumwiseTokenizer

BUNDLED = ("datumwise-row", "datumwise-table")
TASK = "synthetic-row-detection"
_ROOT = Path(__file__).parents[1]  # of a checkout, or else the folder of installed packages
_BUNDLE = _ROOT / ("hub_card" if (_ROOT / "hub_card" / BUNDLED[0]).is_dir() else "datumwise_checkpoints")
_DATA_FILES = ["*.json", "*.safetensors", "README.md"]
_KEPT_FILES = ("README.md", "training.json")


def locate(name: str | Path) -> Path:
    """The folder of a bundled name, a local checkpoint or a Hub repository, whose code is not fetched."""
    if name in BUNDLED:
        return _BUNDLE / name
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    # A mistyped local path is not sent to the Hub: `runs/best` is no repo id where the folder `runs` exists.
    if isinstance(name, str) and name.count("/") == 1 and name[0].isalnum() and not folder.parent.exists():
        try:
            return Path(snapshot_download(name, allow_patterns=_DATA_FILES))
        except (OSError, ValueError) as error:
            raise ModelError(f"the model {name} is not a folder, and the Hub did not provide it") from error
    raise ModelError(f"the model {name} is not a folder, a Hub repository or one of {', '.join(BUNDLED)}")


def load_checkpoint(name: str | Path) -> tuple[DatumwiseForSequenceClassification, DatumwiseTokenizer]:
    """The classifier and its tokenizer, built from this package's classes. No code of the checkpoint's is run."""
    folder = locate(name)
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if config.get("model_type") != "datumwise":
            raise ValueError("it is not a Datumwise checkpoint")
        kind: Any = (
            DatumwiseForTableClassification if config.get("num_column_features") else DatumwiseForSequenceClassification
        )
        with no_progress_bars():
            model, report = kind.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {min(report['missing_keys'])}")
        return model, DatumwiseTokenizer.from_pretrained(folder)
    except (OSError, ValueError, RuntimeError, SafetensorError, StrictDataclassError) as error:
        raise ModelError(f"cannot load the model {name}: {one_line(error)}") from error


def save_checkpoint(
    model: DatumwiseForSequenceClassification, tokenizer: DatumwiseTokenizer, output: Path, texts: Mapping[str, str]
) -> None:
    """Write a complete Hub repository, code included, with `texts` as further files."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise DatumwiseError(f"cannot write {output}: it exists and is not an empty folder")
    model.config.auto_map = {"AutoModel": "modeling.DatumwiseModel"}
    model.config.custom_pipelines = {
        TASK: {"impl": "pipeline.SyntheticRowDetectionPipeline", "pt": [model._auto_class]}
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    with atomic(output) as folder, no_progress_bars():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        pipeline = Path(modeling_datumwise.__file__).with_name("pipeline.py")
        for source in [pipeline, *map(Path, get_relative_import_files(pipeline))]:
            shutil.copyfile(source, folder / source.name)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")


def export(name: str | Path, output: str | Path, *, push: str | None = None, public: bool = False) -> None:
    """Write a checkpoint as a Hub repository in `output`, and upload it to the repo id `push`, if given."""
    source = locate(name)
    texts = {file: (source / file).read_text(encoding="utf-8") for file in _KEPT_FILES if (source / file).exists()}
    save_checkpoint(*load_checkpoint(source), Path(output), {"README.md": _BARE_CARD} | texts)
    if push:
        try:
            api = HfApi()
            repo_id = api.create_repo(push, private=not public, exist_ok=True).repo_id
            api.upload_folder(repo_id=repo_id, folder_path=output, commit_message="Upload a Datumwise checkpoint")
        except (OSError, ValueError, HfHubHTTPError) as error:
            raise DatumwiseError(f"wrote {output}, but could not push it to {push}: {one_line(error)}") from error


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """Without Transformers' own, for weights that load and save in milliseconds."""
    previous = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)


_BARE_CARD = f"""---
library_name: transformers
tags: [tabular, synthetic-data-detection, custom_code]
---

# A Datumwise detector

Scores each row of a table as real or generated. Load it with
`pipeline("{TASK}", model=REPO_ID, trust_remote_code=True)`. A score is evidence, not proof.
"""
