"""Tables on the Hugging Face Hub, which its own client fetches into its own cache."""

import glob
from pathlib import Path

from datumwise.errors import DatumwiseError, one_line

from .folders import DATASET_MARKS
from .formats import COMPRESSIONS, FORMATS

_METADATA = ["dataset_infos.json", "*/dataset_infos.json"]  # of the `datasets` library


def is_hub_path(source: object) -> bool:
    return isinstance(source, str) and source.startswith("hf://")


def fetch(uri: str) -> Path:
    """The local copy of a file, or of a folder's table files, from `hf://datasets/OWNER/NAME[@REVISION][/PATH]`."""
    from huggingface_hub import errors, parse_hf_uri, snapshot_download

    try:
        place = parse_hf_uri(uri.rstrip("/"))
    except errors.HfUriError as error:
        raise DatumwiseError("a path on the Hub looks like hf://datasets/OWNER/NAME/FILE") from error
    try:
        folder = snapshot_download(
            place.id,
            repo_type=place.type,
            revision=place.revision,
            allow_patterns=_patterns(place.path_in_repo),
            ignore_patterns=_METADATA,
        )
    except errors.RepositoryNotFoundError as error:
        raise DatumwiseError(f"the Hub has no {place.type} {place.id}, or it needs `hf auth login`") from error
    except errors.RevisionNotFoundError as error:
        raise DatumwiseError(f"{place.id} has no revision {place.revision}") from error
    except (OSError, ValueError, errors.HfHubHTTPError) as error:
        raise DatumwiseError(f"the Hub did not provide it: {one_line(error)[:200]}") from error
    path = Path(folder, place.path_in_repo)
    if not path.exists():
        raise DatumwiseError(f"{place.id} has no table at this path")
    return path


def _patterns(path: str) -> list[str]:
    """The file of this name, or else the tables below it, without the pictures or weights beside them."""
    suffixes = [suffix for format in FORMATS.values() for suffix in format.suffixes]
    endings = [suffix + compression for suffix in suffixes for compression in ("", *COMPRESSIONS)]
    any_case = ["".join(f"[{letter}{letter.upper()}]" for letter in ending) for ending in endings]
    below = f"{glob.escape(path)}/" if path else ""
    return [f"{below}*{ending}" for ending in (*any_case, *DATASET_MARKS)] + ([glob.escape(path)] if path else [])
