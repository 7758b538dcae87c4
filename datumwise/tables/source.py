"""What the reader of a format is given, and what it notes down besides the table."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Literal, TypedDict

from datumwise.errors import DatumwiseError, SeveralTablesError

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]  # `map`, on several processes
Unit = Literal["line", "sheet row", "row"]
SIGNATURE_BYTES = 64  # at the start of a file, enough to tell its format
LIST_TABLES = "\0"  # no table's name
NOTES_ROWS = 20  # a table of no more, or of one column, is taken for notes beside a larger one


class TableList(DatumwiseError):
    """What a reader raises, in place of reading, when it is asked for the table `LIST_TABLES`."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"the file holds the tables {', '.join(names)}")
        self.names = names


class PassedOver(TypedDict):
    """Lines that hold something, but no record."""

    reason: str
    unit: Unit
    first: int
    last: int


@dataclass
class Log:
    """What was found on the way through a file.

    Attributes:
        unit: what the index of the reader's frames counts. With `row`, the format has no lines.
        passed_over: the reason for each line that is no record.
        doubts: the error for each line that is only acceptable if it turns out to be no record.
    """

    unit: Unit = "row"
    passed_over: dict[int, str] = field(default_factory=dict)
    doubts: dict[int, str] = field(default_factory=dict)

    def runs(self) -> list[PassedOver]:
        runs: list[PassedOver] = []
        for number, reason in sorted(self.passed_over.items()):
            if runs and (runs[-1]["reason"], runs[-1]["last"]) == (reason, number - 1):
                runs[-1]["last"] = number
            else:
                runs.append(PassedOver(reason=reason, unit=self.unit, first=number, last=number))
        return runs


@dataclass(frozen=True)
class Source:
    """An open, unpacked file, and what the user said about it."""

    stream: IO[bytes]
    path: Path | None = None  # unless the stream was unpacked or piped
    encoding: str | None = None
    sheet: str | int | None = None
    log: Log = field(default_factory=Log)

    def starts_with(self, signature: bytes | tuple[bytes, ...]) -> bool:
        start = self.stream.read(SIGNATURE_BYTES)
        self.stream.seek(0)
        return start.startswith(signature)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For a library that takes only a path."""
        if self.path:
            yield self.path
            return
        with TemporaryDirectory() as folder:
            with (path := Path(folder) / "table").open("wb") as file:
                shutil.copyfileobj(self.stream, file)
            yield path


def find_named(names: list[str], wanted: str | int, holder: str, noun: str) -> str:
    """One of a file's tables, by name or counting from 1."""
    if wanted == LIST_TABLES:
        raise TableList(names)
    known = {str(number): name for number, name in enumerate(names, start=1)}
    known |= {name.casefold(): name for name in names} | {name: name for name in names}
    found = known.get(str(wanted), known.get(str(wanted).casefold()))
    if found is None:
        raise DatumwiseError(f"the {holder} has no {noun} {wanted!r}: choose from {', '.join(names)}")
    return found


def choose_table(
    shapes: Mapping[str, tuple[int, int]], wanted: str | int | None, holder: str = "file", noun: str = "table"
) -> str:
    """The table that is wanted, or else the only one that is more than notes. `shapes` are rows and columns."""
    if wanted is not None and shapes:
        return find_named(list(shapes), wanted, holder, noun)
    filled = [name for name, (n_rows, _) in shapes.items() if n_rows]
    filled = [name for name in filled if shapes[name][0] > NOTES_ROWS and shapes[name][1] > 1] or filled
    if len(filled) > 1:
        raise SeveralTablesError(f"choose one of the {holder}'s {noun}s with --sheet: {', '.join(filled)}")
    if not filled:
        raise DatumwiseError(f"the {holder} is empty" if shapes else f"the {holder} holds no {noun}")
    return filled[0]
