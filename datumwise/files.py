"""Writing outputs so that nothing is lost: whole or not at all, and never over an input."""

import hashlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from datumwise.errors import DatumwiseError

_PARTIAL = ".partial-"


def check_output(output: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse an output file before any work is spent on it."""
    folder = _resolve(output).parent
    if not folder.is_dir():
        raise DatumwiseError(f"cannot write {output}: the folder {folder} does not exist")
    if output.exists() and not output.is_file():
        raise DatumwiseError(f"cannot write {output}: it exists and is not a regular file")
    if output.exists() and any(os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise DatumwiseError(f"cannot write {output}: it is also an input")


def check_folder(output: Path, mark: str) -> None:
    """Refuse an output folder unless it is new, empty, or has the file `mark`, which an earlier run left there."""
    if not output.exists() or (output / mark).exists():
        return
    if not output.is_dir() or any(not path.name.startswith(_PARTIAL) for path in output.iterdir()):
        raise DatumwiseError(f"cannot write {output}: it is neither an empty folder nor an output of this command")


def check_settings(path: Path, made_with: Mapping[str, object], wanted: Mapping[str, object]) -> None:
    """Refuse to go on with a file or folder that an earlier run made with other settings."""
    for name, value in wanted.items():
        if made_with.get(name) != value:
            raise DatumwiseError(f"{path} was made with another {name} setting: use a new output folder")


def claim_folder(output: Path, mark: str, settings: Mapping[str, object], *, holds_results: bool = True) -> None:
    """Make sure that whatever `output` holds was made with `settings`, which are kept in its JSON file `mark`.

    With `holds_results=False` the caller knows that no earlier run got as far as a result, so its settings may change.
    """
    check_folder(output, mark)
    if holds_results and (output / mark).exists():
        check_settings(output, json.loads((output / mark).read_text(encoding="utf-8")), settings)
    else:
        output.mkdir(parents=True, exist_ok=True)
        write_json(output / mark, settings)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path with the target's name. The file or folder made there becomes the target on success.

    What it replaces hands on its permissions, so that a private file stays private.
    """
    target = _resolve(target)
    scratch = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=target.parent))
    try:
        yield scratch / target.name
        if target.exists():
            _copy_permissions(target, scratch / target.name)
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _resolve(output: Path) -> Path:
    """Where an output really goes."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            output.stat()  # fails on a loop of links, which `resolve` reports differently in each version of Python
    except OSError as error:
        raise DatumwiseError(f"cannot write {output}: {error.strerror}") from error
    return output.resolve()


def _copy_permissions(old: Path, new: Path) -> None:
    before = old.stat()
    mode = stat.S_IMODE(before.st_mode)
    if new.stat().st_gid != before.st_gid:
        try:
            os.chown(new, -1, before.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # what the old group could do is not given to another
    if new.stat().st_uid != before.st_uid:
        with suppress(OSError):  # only an administrator may
            os.chown(new, before.st_uid, -1)
    new.chmod(mode)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(target: Path, content: object) -> None:
    with atomic(target) as path:
        path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
