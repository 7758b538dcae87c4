"""From a path to a stream of bytes or text, unpacked and decoded as it is read."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pyarrow as pa

from datumwise.errors import DatumwiseError, one_line

from .formats import COMPRESSIONS, STDIN

_BLOCK = 1 << 23  # characters
_IN_MEMORY = 1 << 26  # bytes
_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def open_file(name: str) -> Iterator[IO[bytes]]:
    """A file, a pipe or standard input, such that it can be read more than once."""
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if name == STDIN else stack.enter_context(Path(name).open("rb"))
        except OSError as error:
            raise DatumwiseError(error.strerror) from error
        yield stack.enter_context(copy_of(file)) if name == STDIN or not file.seekable() else file


def copy_of(stream: IO[bytes]) -> IO[bytes]:
    copy = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


@contextmanager
def unpacked(file: IO[bytes], path: Path) -> Iterator[tuple[IO[bytes], Path]]:
    """The stream and the name of what is inside a compressed file, or else of the file itself."""
    suffix = path.suffix.lower()
    if suffix not in COMPRESSIONS:
        yield file, path
        return
    try:
        if suffix != ".zip":
            yield _UNPACKERS[suffix](file), path.with_suffix("")
            return
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
        if len(names) != 1:
            raise DatumwiseError(f"the archive holds {len(names)} files: unpack it, and give the folder")
        yield archive.open(names[0]), Path(names[0])
    except _DAMAGE as error:
        raise DatumwiseError(f"the compressed file is damaged or locked: {one_line(error)}") from error


def text_blocks(stream: IO[bytes], encoding: str | None, max_line: int = -1) -> Iterator[str]:
    """The text, some million characters at a time, in whole lines of at most `max_line` characters."""
    try:
        text, mark = io.TextIOWrapper(stream, encoding or "utf-8", newline=""), "\ufeff"
    except LookupError as error:
        raise DatumwiseError(f"unknown encoding {encoding!r}") from error
    try:
        while block := text.read(_BLOCK):
            rest = text.readline(max_line)
            if len(rest) == max_line:
                raise DatumwiseError(f"a row is longer than the limit of {max_line:,} characters")
            block += rest
            if "\0" in block:
                raise DatumwiseError(
                    "the file is binary, which needs --format, or text in UTF-16, which needs --encoding"
                )
            yield block.removeprefix(mark)
            mark = ""
    except UnicodeError as error:
        raise DatumwiseError(
            f"the file is not {encoding or 'UTF-8'} text: name its --encoding, or if it is binary, its --format"
        ) from error
