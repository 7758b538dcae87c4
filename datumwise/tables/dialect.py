"""How a text file separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from datumwise.errors import DatumwiseError

from .header import Record, Top
from .limits import MAX_CELL

_DELIMITERS = [",", ";", "\t", "|"]
_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*\r?\n?', re.IGNORECASE)  # for Excel
_SAMPLE_CHARACTERS = 1 << 17
_TABLE_LINES = 10  # in a row that have the same delimiter, which prose hardly ever has
_REGULAR = 0.9  # the share of lines that have the same number of fields, if a delimiter is the right one


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str | None = '"'
    skips_spaces: bool = False  # after a delimiter
    escape: str | None = None

    def reader(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        return csv.reader(
            (line.strip(" \r\n") + "\n" for line in lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.skips_spaces,
            escapechar=self.escape,
        )

    def split(self, line: str) -> list[str]:
        """The fields of one line, or none if it leaves a quote open."""
        reader = self.reader([line, "\n"])
        fields = next(reader)
        return fields if reader.line_num == 1 else []

    def records(self, lines: Sequence[str]) -> Iterator[Record]:
        """A comment at the top is one line, whatever quotes it holds."""
        start = count_comments(lines)
        for number, line in enumerate(lines[:start], start=1):
            yield Record(self.split(line) or [line], number, number)
        reader, last_line = self.reader(lines[start:]), start
        for fields in reader:
            yield Record(fields, last_line + 1, start + reader.line_num)
            last_line = start + reader.line_num


def count_comments(lines: Iterable[str]) -> int:
    """The lines at the top that are empty or start with `#`. Zero if there are no others."""
    return next((count for count, line in enumerate(lines) if line.strip() and not line.startswith(("#", '"#'))), 0)


def count_preamble(text: str) -> int:
    """The lines of prose at the top, if there are so many that a sample would hold little else."""
    last = [line for line in text[-_SAMPLE_CHARACTERS:].splitlines() if line.strip()][-_TABLE_LINES - 1 : -1]
    marks = [mark for mark in _DELIMITERS if all(mark in line for line in last)]
    if not marks or not last:
        return 0
    mark = max(marks, key=last[0].count)
    start, first, n_in_a_row, widest = 0, "", 0, 0
    for number, line in enumerate(io.StringIO(text, newline="")):
        if mark in line:
            if not n_in_a_row:
                start, first = number, line
            n_in_a_row += 1
            if n_in_a_row == _TABLE_LINES:
                is_header = first.count(mark) > widest and any(map(str.isalpha, first))
                return start if is_header and start > _TABLE_LINES else 0
        elif line.strip():
            n_in_a_row, widest = 0, max(widest, first.count(mark))
    return 0


def hinted_delimiter(line: str) -> str | None:
    hint = _HINT.fullmatch(line)
    return hint[1] if hint else None


def find_dialect(lines: Sequence[str], delimiter: str | None = None) -> Dialect:
    body = [line for line in lines[count_comments(lines) :] if line.strip()]
    text = "".join(body)[:_SAMPLE_CHARACTERS]
    if delimiter:
        return _with_quoting(delimiter, text)
    # A table's delimiter stands on most lines, and usually leaves just one candidate.
    marks = [mark for mark in [*_DELIMITERS, " "] if 2 * sum(mark in line for line in body) > len(body)]
    marks = marks if set(marks) - {" "} else marks + [mark for mark in _DELIMITERS if body and mark in body[0]]
    if len(marks) == 1 and marks != [" "]:
        return _with_quoting(marks[0], text)
    ranks = {mark: rank for mark in marks if (rank := _rank(_with_quoting(mark, text), lines))}
    best = [mark for mark in ranks if ranks[mark] == max(ranks.values())]
    if len(best) > 1:
        from clevercsv import Detector

        detected = Detector().detect(text, delimiters=best)
        if detected is None or not detected.delimiter:
            raise DatumwiseError(f"cannot tell which of {best} separates the columns")
        best = [detected.delimiter]
    return _with_quoting(best[0] if best else ",", text)


def _with_quoting(delimiter: str, text: str) -> Dialect:
    mark = re.escape(delimiter)

    def has_quoted_cell(start: str, quote: str) -> bool:
        return bool(re.search(rf"{start}{quote}[^{quote}]*{quote} *(?:{mark}|\r|$)", text, re.MULTILINE))

    start = rf"(?:^|{mark}) *"
    is_single = "'" in text and has_quoted_cell(start, "'") and not has_quoted_cell(start, '"')
    quote = "'" if is_single else '"'
    return Dialect(delimiter, quote, delimiter == " " or (quote in text and has_quoted_cell(f"{mark} +", quote)))


def _rank(dialect: Dialect, lines: Sequence[str]) -> tuple[bool, bool, bool, int] | None:
    """How well the lines make a table; greater is better. None if they make none."""
    try:
        top = Top(list(dialect.records(lines)))
    except DatumwiseError:
        return None
    first, is_space = top.regular[0], dialect.delimiter == " "
    is_regular = len(top.regular) >= min(_REGULAR * len(top.body), len(top.body) - 1)
    if max(top.usual_fields, len(top.body[0].fields)) < 2:
        return None
    if is_space and not (is_regular and top.usual_fields > 1 and (top.value_columns or top.usual_fields > 2)):
        return None
    has_header = is_regular and len(top.regular) > 1 and top.has_names(first) and top.has_values(top.regular[1])
    if is_space:  # a header such as `first name,age` is no sign of spaces
        has_header = has_header and not any(mark in name for name in first.fields for mark in _DELIMITERS)
    return has_header, not is_space, is_regular, -first.line
