"""`manifest.json`: where each file of a corpus came from."""

import json
from pathlib import Path
from typing import Any

from datumwise.errors import DatumwiseError
from datumwise.files import write_json

FORMAT_VERSION = 1
NAME = "manifest.json"

Entry = dict[str, Any]


def read_manifest(folder: Path) -> dict[str, Entry]:
    """`<table>/<file>` -> its entry. A folder that was put together by hand has none."""
    if not (folder / NAME).exists():
        return {}
    try:
        manifest = json.loads((folder / NAME).read_text(encoding="utf-8"))
        version, entries = int(manifest["format_version"]), dict(manifest["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise DatumwiseError(f"{folder / NAME} is not a Datumwise corpus manifest") from error
    if version > FORMAT_VERSION:
        raise DatumwiseError(f"{folder} has corpus format {version}: upgrade datumwise to use it")
    return entries


def write_manifest(folder: Path, entries: dict[str, Entry]) -> None:
    write_json(folder / NAME, {"format_version": FORMAT_VERSION, "files": dict(sorted(entries.items()))})
