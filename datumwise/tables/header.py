"""Which of the first lines of a text file or a sheet names the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from datumwise.errors import EmptyTableError
from tokenization_datumwise.canonical import NUMBER, canonical_text
from tokenization_datumwise.non_records import HEADER, merge_names
from tokenization_datumwise.written import is_blank, is_value

from .limits import check_width

SAMPLE_LINES = 300
TITLE = "title"
_TYPED_ROWS = 12  # at the end of the sample, which show what each column holds
_MAX_DETAILS = 10  # lines such as `Exported by,Ann` that are as wide as the table


class Record(NamedTuple):
    fields: list[str]
    line: int  # where it starts, counting from 1
    last_line: int

    @property
    def n_filled(self) -> int:
        return len(self.fields) - list(map(str.strip, self.fields)).count("")

    @property
    def is_comment(self) -> bool:
        return self.fields[0].startswith("#")


@dataclass(frozen=True)
class Header:
    names: list[str]
    last_line: int  # the records start after it
    passed_over: dict[int, str]
    usual_fields: int  # in a record
    value_columns: list[int]  # those of numbers or dates


class Top:
    """The first records of a file that are not empty."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = [record for record in records if any(map(str.strip, record.fields))]
        if not self.records:
            raise EmptyTableError("the file holds only empty rows")
        self.body = [record for record in self.records if not record.is_comment]
        if len(self.body) < 2:
            self.body = self.records
        counts = Counter(len(record.fields) for record in self.body)
        self.usual_fields = max(counts, key=lambda count: (counts[count], count))
        self.regular = [record for record in self.body if len(record.fields) == self.usual_fields]
        check_width(self.usual_fields)

    @cached_property
    def value_columns(self) -> list[int]:
        rows = [record.fields for record in self.regular[1:][-_TYPED_ROWS:]]
        columns = (
            [text for text in map(canonical_text, cells) if not is_blank(text)] for cells in zip(*rows, strict=True)
        )
        return [place for place, texts in enumerate(columns) if 2 * sum(map(is_value, texts)) > len(texts)]

    def over_values(self, record: Record) -> list[str]:
        """The record's canonical cells in the columns of numbers or dates."""
        return [canonical_text(record.fields[place]) for place in self.value_columns if place < len(record.fields)]

    def has_values(self, record: Record) -> bool:
        return any(map(is_value, self.over_values(record)))

    def has_names(self, record: Record) -> bool:
        """Whether it has words wherever numbers belong. A saved index has no name."""
        texts = self.over_values(record)
        if self.value_columns[:1] == [0] and not texts[0]:
            texts = texts[1:]
        return bool(texts) and not any(is_blank(text) or is_value(text) for text in texts)


def find_header(records: Sequence[Record]) -> Header:
    top = Top(records)
    place = _header_place(top)
    header, below = top.records[place], top.records[place + 1 :]
    above = top.records[:place]
    names, last_line, more = _align(header.fields, below, top.usual_fields), header.last_line, []
    if len(names) == len(header.fields) and below and _is_data(top, header):
        while above and len(above[-1].fields) == top.usual_fields and top.has_values(above[-1]):
            header = above.pop()  # a record with many gaps, not a title
        width = max(len(header.fields), top.usual_fields)
        names, last_line = [f"column {i + 1}" for i in range(width)], header.line - 1
    elif above and _names_groups(above[-1], header):
        more = [above.pop()]
        names = merge_names(more[0].fields, names)
        if below and _names_index(below[0], header):
            more.append(below[0])
            names = [own.strip() or name for own, name in zip(below[0].fields, names, strict=True)]
            last_line = below[0].last_line
    if names[0].startswith("# ") and header.is_comment and above == [each for each in above if each.is_comment]:
        names = [names[0] if names[0].startswith("# of") else names[0][2:], *names[1:]]  # as NumPy writes a header
    check_width(len(names))
    passed_over = {line: TITLE for record in above for line in range(record.line, record.last_line + 1)}
    passed_over |= {record.line: HEADER for record in more}
    return Header(names, last_line, passed_over, top.usual_fields, top.value_columns)


def _header_place(top: Top) -> int:
    """Titles and notes fill a cell or two, whether or not a spreadsheet padded them to the table's width."""
    records = top.records
    if len(records[0].fields) == top.usual_fields == 2 and not records[0].fields[0].strip():
        return 0  # a saved index and one column
    sizes = [0 if _is_prose(top, place) else record.n_filled for place, record in enumerate(records)]
    usual = np.median([record.n_filled for record in top.body])
    first = next((i for i, size in enumerate(sizes) if size >= usual or size > max(1, usual / 2)), 0)
    # Details of an export can be wide enough to pass for a header. The real one is then fuller, or set apart.
    for place in range(first + 1, len(records) - 1):
        record, is_fuller = records[place], sizes[place] > max(sizes[:place])
        is_apart = record.line > records[place - 1].last_line + 1 and records[place + 1].line == record.last_line + 1
        is_new = record.fields != records[first].fields and place - first <= _MAX_DETAILS
        if sizes[place] >= usual and (is_fuller or (is_apart and is_new)):
            if top.has_names(record) and not _is_header_of_records(top, first, place):
                return place
            is_narrow = len(records[first].fields) < top.usual_fields
            if is_fuller and is_narrow and not top.value_columns and _names_categories(record, records[place + 1 :]):
                return place
    return first


def _names_categories(record: Record, below: Sequence[Record]) -> bool:
    """In a table of text: whether some column has a few values, and none has this line's cell."""
    rows = [each.fields for each in below if len(each.fields) == len(record.fields) and each.fields != record.fields]
    columns = list(zip(*rows, strict=True))
    is_new = all(name not in cells for name, cells in zip(record.fields, columns, strict=False))
    return is_new and any(0 < 10 * len(set(cells) - {""}) < len(cells) - cells.count("") for cells in columns)


def _is_header_of_records(top: Top, place: int, end: int) -> bool:
    """Whether a line is as wide as the table and has records under it, which no later line may displace."""
    header, following = top.records[place], top.records[place + 1 : end]
    if header.n_filled < max(2, top.usual_fields - 1) or not top.has_names(header):
        return False
    return any(top.has_values(each) and each.n_filled >= min(3, top.usual_fields) for each in following)


def _is_prose(top: Top, place: int) -> bool:
    """Whether a line is a comment or a sentence, whose commas separate no columns."""
    record, following = top.records[place], top.records[place + 1 : place + 2]
    if not following:
        return False
    fits = len(record.fields) == top.usual_fields
    if record.is_comment and top.body is not top.records:
        is_spaced = record.fields[0].startswith(("# ", "##"))
        is_wide = len(record.fields) >= top.usual_fields and 2 * record.n_filled > top.usual_fields
        if is_spaced and (following[0].is_comment or top.has_names(following[0])):
            return True
        return not (fits or is_wide)
    filled = filter(str.strip, record.fields[1:])
    if not next(filled, "").startswith(" ") or not all(cell.startswith(" ") for cell in filled):
        return False
    if any(cell.startswith(" ") for cell in top.regular[-1].fields[1:]) or top.has_values(following[0]):
        return False
    return not fits or top.has_names(following[0]) or record.n_filled < following[0].n_filled


def _align(names: list[str], below: Sequence[Record], usual_fields: int) -> list[str]:
    """R's `write.table` gives the column of row names no field in the header."""
    rows = [record.fields for record in below if len(record.fields) == usual_fields]
    lacks_one = len(names) == usual_fields - 1 and len(rows) > 1 and any(row[-1].strip() for row in rows)
    return ["", *names] if lacks_one and len({row[0] for row in rows}) == len(rows) else names


def _is_data(top: Top, record: Record) -> bool:
    """Whether a first line has numbers wherever numbers belong, and these are no run of years or positions."""
    texts = top.over_values(record)
    if texts[:1] == [""]:
        texts = texts[1:]
    filled = [text for text in texts if not is_blank(text)]
    if 2 * len(filled) <= len(texts) or not all(map(is_value, filled)):
        return False
    numbers = [float(text) for text in filled if NUMBER.fullmatch(text)]
    if len(numbers) < sum(bool(NUMBER.fullmatch(text)) for text in top.over_values(top.regular[-1])) / 2:
        return False  # dates or ranges, such as 2024-01 and 18-24, that name columns of numbers
    steps = np.diff(numbers)
    return not (len(steps) and ((steps == 1).all() or (len(steps) > 3 and ((steps > 0).all() or (steps < 0).all()))))


def _names_groups(above: Record, header: Record) -> bool:
    """Whether the line above the header completes names that are blank or repeat."""
    if above.last_line + 1 != header.line or len(above.fields) != len(header.fields) or above.is_comment:
        return False
    names = [name.strip() for name in header.fields]
    return any(map(str.strip, above.fields[1:])) and (not all(names) or len(set(names)) < len(names))


def _names_index(record: Record, header: Record) -> bool:
    """Under a header of two rows, pandas gives the names of the index a row of their own."""
    if len(record.fields) != len(header.fields):
        return False
    filled = [place for place, cell in enumerate(record.fields) if cell.strip()]
    return all(
        not header.fields[place].strip() and not is_value(canonical_text(record.fields[place])) for place in filled
    )
