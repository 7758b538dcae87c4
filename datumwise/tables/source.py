"""What the reader of a format is given."""

from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Source:
    """An open, unpacked file, and what the user said about it."""

    stream: IO[bytes]
    encoding: str | None = None
    sheet: str | int | None = None
