"""The page as a Hugging Face Space, which carries this package's source and one checkpoint."""

import shutil
import sys
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError

from datumwise.checkpoints import export
from datumwise.errors import DatumwiseError, one_line
from datumwise.files import atomic

_PACKAGES = ("datumwise", "modeling_datumwise", "tokenization_datumwise")
_APP = '''"""Datumwise's web page."""

import os
from pathlib import Path

from datumwise.app.server import serve

os.chdir(Path(__file__).parent)
serve(model="model", hosted=True)
'''

_CARD = """---
title: Datumwise
sdk: gradio
sdk_version: {gradio}
python_version: "{python}"
app_file: app.py
license: apache-2.0
short_description: Tells whether a table's rows are real or made up
---

Drop a table to see whether its rows are real or made up. A verdict is evidence, not proof: `model/README.md` has the
model's error rates and limits.

Tables are uploaded to the server that runs this Space. For confidential data, run `datumwise app` on your own computer.
"""


def export_space(name: str | Path, output: Path, *, push: str | None = None, public: bool = False) -> None:
    """Write the Space in `output`, and upload it to the repo id `push`, if given."""
    if not find_spec("gradio"):
        raise DatumwiseError("a Space is pinned to the Gradio that you have: install Datumwise with its `app` extra")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise DatumwiseError(f"cannot write {output}: it exists and is not an empty folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with atomic(output) as folder:
        export(name, folder / "model")
        for package in _PACKAGES:
            skipped = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(import_module(package).__path__[0], folder / package, ignore=skipped)
        version = metadata.version("datumwise")
        requirements = [each for each in metadata.requires("datumwise") or [] if "extra ==" not in each]
        texts = {
            "app.py": _APP,
            "README.md": _CARD.format(gradio=metadata.version("gradio"), python="{}.{}".format(*sys.version_info)),
            "requirements.txt": "\n".join(requirements) + "\n",
            # A report names the version that made it.
            f"datumwise-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: datumwise\nVersion: {version}\n",
        }
        for file, text in texts.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
    if push:
        try:
            api = HfApi()
            repo = api.create_repo(push, repo_type="space", space_sdk="gradio", private=not public, exist_ok=True)
            api.upload_folder(repo_id=repo.repo_id, repo_type="space", folder_path=output)
        except (OSError, ValueError, HfHubHTTPError) as error:
            raise DatumwiseError(f"wrote {output}, but could not push it to {push}: {one_line(error)}") from error
