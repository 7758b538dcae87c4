"""CSV and its relatives, as people save them.

Arrow parses each block of text whose lines are all alike. Any other block goes through Python's parser, line by line.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from datumwise.errors import DatumwiseError
from tokenization_datumwise.canonical import canonical_text
from tokenization_datumwise.footers import NOTE, NOTE_MARK
from tokenization_datumwise.written import is_blank, is_value

from .dialect import Dialect, count_comments, count_preamble, find_dialect, hinted_delimiter
from .grid import BATCH_CELLS, no_rows, text_frame, text_table
from .header import SAMPLE_LINES, TITLE, Header, find_header
from .limits import MAX_CELL
from .source import Log, Source
from .streams import text_blocks

_SAMPLE_CHARACTERS = 1 << 20
_TOP_CHARACTERS = 1 << 22  # in which the header is sought
_MIN_SAMPLE_LINES = 20
_LOOK_AHEAD = 5  # lines after an open quote, which show whether it is a stray one


def read_delimited(source: Source) -> Iterator[pd.DataFrame]:
    return parse_delimited(text_blocks(source.stream, source.encoding, MAX_CELL), log=source.log)


def parse_delimited(
    blocks: Iterator[str], delimiter: str | None = None, log: Log | None = None
) -> Iterator[pd.DataFrame]:
    """All cells under the header as text, indexed by their line. Empty rows are left out."""
    log = log or Log()
    log.unit = "line"
    text = next(blocks, "")
    if not text or text.isspace():
        raise DatumwiseError("the file is empty")
    if not delimiter and text[:100].lstrip().startswith(('{"', "[{", "[\n", "{\n", "<?xml", "<!DOCTYPE", "<html")):
        raise DatumwiseError("the file holds JSON, which needs --format json, or markup")
    lines, n_titles = _first_lines(text)
    hinted = hinted_delimiter(lines[0])
    n_titles = max(n_titles, 1) if hinted else n_titles
    log.passed_over |= {number: TITLE for number, line in enumerate(lines[:n_titles], start=1) if line.strip()}
    sample = ["\n"] * n_titles + lines[n_titles:]
    try:
        dialect = find_dialect(sample, delimiter or hinted)
        header = find_header(list(dialect.records(sample)))
        log.passed_over |= header.passed_over
        body = _Body(dialect, header, log)
        text = text[sum(map(len, lines[: header.last_line])) :]
        yield no_rows(header.names)
        for block in chain([text], blocks):
            yield from body.parse(block)
        yield from body.finish()
    except csv.Error as error:
        raise DatumwiseError(f"the file is not a table: {error}") from error


def _first_lines(text: str) -> tuple[list[str], int]:
    """The comments or prose at the top, however long, with a sample of the lines after them. And the lines of prose."""
    top = text[:_TOP_CHARACTERS] + text[_TOP_CHARACTERS:].partition("\n")[0]
    stream = io.StringIO(top, newline="")
    n_comments = count_comments(stream)
    n_titles = 0 if n_comments > _MIN_SAMPLE_LINES else count_preamble(top)
    stream.seek(0)
    lines, size = list(islice(stream, max(n_comments, n_titles))), 0
    for count, line in enumerate(islice(stream, SAMPLE_LINES), start=1):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and count >= _MIN_SAMPLE_LINES:
            break
    return lines, n_titles


class _Body:
    """Parses the lines under the header, block by block."""

    def __init__(self, dialect: Dialect, header: Header, log: Log) -> None:
        self.dialect, self.header, self.log = dialect, header, log
        self.width = len(header.names)
        self.line = header.last_line + 1  # the next to be parsed
        self.unfinished = ""  # a block may end inside a quoted cell
        self.lengths: Counter[int] = Counter()  # of the records so far, in fields
        self.last_short: tuple[int, list[str]] | None = None  # the latest record and its line, if it lacks fields
        self.ends_line = True

    def parse(self, block: str) -> Iterator[pd.DataFrame]:
        text, self.unfinished = self.unfinished + block, ""
        if not text:
            return
        self.ends_line = text.endswith(("\n", "\r"))
        cells = self._parse_regular(text if self.ends_line else text + "\n")
        if cells is None:
            yield from self._parse_by_line(list(io.StringIO(text, newline="")))
        else:
            frame = text_frame(cells, self.header.names, self.line + np.arange(len(cells)))
            self.line += len(cells)
            self.lengths[self.header.usual_fields] += len(frame)
            self.last_short = None if len(frame) else self.last_short
            yield frame
        if len(self.unfinished) > MAX_CELL:
            raise self._open_quote()

    def finish(self) -> Iterator[pd.DataFrame]:
        """A short last row means that the file was cut off, unless other rows leave out their last cells too."""
        if self.unfinished:
            # A file with tabs often has no quoting at all.
            if (
                self.dialect.delimiter != "\t"
                or not self.ends_line
                or not self._reread(self.unfinished.splitlines()[0])
            ):
                raise self._open_quote()
            self.dialect = replace(self.dialect, quote=None)
            yield from self.parse("")
        if self.last_short:
            line, fields = self.last_short
            n_short = sum(count for length, count in self.lengths.items() if length < max(self.lengths))
            is_usual = self.lengths[len(fields)] > 1 or (self.ends_line and n_short > 1)
            if not is_usual:
                self.log.doubts[line] = self._ragged(line, fields)

    def _parse_regular(self, text: str) -> pa.Table | None:
        """None unless each line is one record with the usual number of fields."""
        if self.dialect.skips_spaces or not self.dialect.delimiter.isascii():
            return None
        # One more empty line is added. A quote that is still open swallows it.
        content = (text + "\r\n").encode()
        n_lines = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
        keys = list(map(str, range(self.header.usual_fields)))
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(column_names=keys, block_size=len(content) + 1, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char=self.dialect.quote or False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        surplus = (cell.as_py() for column in cells.columns[self.width :] for cell in column.unique())
        if len(cells) != n_lines + 1 or any(map(str.strip, surplus)):
            return None
        lacking = [pa.repeat("", n_lines)] * max(0, self.width - len(keys))
        return pa.table(cells[:n_lines].columns[: self.width] + lacking, names=list(map(str, range(self.width))))

    def _parse_by_line(self, lines: list[str]) -> Iterator[pd.DataFrame]:
        records = self._records(lines)
        while batch := list(islice(records, 1 + BATCH_CELLS // self.width)):
            numbers, rows = zip(*batch, strict=True)
            yield text_frame(text_table(rows), self.header.names, np.array(numbers))

    def _records(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Each with its line, and as wide as the header."""
        place, n_lines = 0, len(lines)
        lines = [*lines, "\n"]  # a quote that is still open swallows this
        while place < n_lines:
            start, reader = place, self.dialect.reader(map(lines.__getitem__, range(place, len(lines))))
            for fields in reader:
                end = start + reader.line_num
                literal = self._without_stray_quote(lines[place : min(end, n_lines, place + _LOOK_AHEAD)], end - place)
                if literal:
                    fields, end = literal, place + 1
                elif end > n_lines:
                    self.unfinished = "".join(lines[place:n_lines])
                    return
                if fitted := self._fit(fields, lines[place] if end == place + 1 else ""):
                    yield self.line, fitted
                self.line, place = self.line + end - place, end
                if literal:
                    break  # the parser has run ahead, and starts again

    def _without_stray_quote(self, lines: list[str], n_spanned: int) -> list[str] | None:
        """The fields of the first line, if the lines that its quote would swallow are records themselves."""
        if n_spanned < 2:
            return None
        if lines[0].startswith("# "):
            return [lines[0]]
        lines = [line for line in lines if line.strip()]
        n_delimiters = (len(lines) - 1) * (self.width - 1)  # in the text of a cell, a few may stand by chance
        if n_delimiters < (2 if self.header.value_columns else 4):
            return None
        rows = list(map(self._reread, lines))
        return rows[0] if all(row and self._has_values_in_place(row) for row in rows) else None

    def _reread(self, line: str) -> list[str] | None:
        """The line's fields by the first way of quoting that gives the right number."""
        other_quote = "'" if self.dialect.quote == '"' else '"'
        changes: list[dict] = [{}, {"escape": "\\"}, {"skips_spaces": True}, {"quote": other_quote}, {"quote": None}]
        for change in changes:
            fields = replace(self.dialect, **change).split(line)
            if len(fields) == self.width or (len(fields) > self.width and not "".join(fields[self.width :]).strip()):
                return fields
        return None

    def _fit(self, fields: list[str], line: str) -> list[str] | None:
        """The record at the header's width, or None for an empty line or a comment. `line` is given if it is one."""
        if len(fields) != self.width:
            if not "".join(fields).strip():
                return None
            is_long = bool("".join(fields[self.width :]).strip())
            if line.startswith("# ") or (is_long and self._is_sentence(fields)):
                self.log.passed_over[self.line] = NOTE
                return None
            is_misplaced = len(fields) < self.width and not self._has_values_in_place(fields)
            if (is_long or is_misplaced) and (reread := self._reread(line)):
                fields = reread
            elif is_long:
                raise DatumwiseError(self._ragged(self.line, fields))
            elif is_misplaced and self._is_shifted(fields):
                self.log.doubts[self.line] = self._ragged(self.line, fields)
        self.lengths[len(fields)] += 1
        self.last_short = (self.line, fields) if len(fields) < self.width else None
        return fields if len(fields) == self.width else (fields + [""] * self.width)[: self.width]

    def _is_sentence(self, fields: list[str]) -> bool:
        """Whether a line is a note whose commas separate nothing, as each has a space after it."""
        is_phrase = bool(NOTE_MARK.match(fields[0])) or (" " in fields[0].strip() and 0 in self.header.value_columns)
        if not is_phrase or is_value(canonical_text(fields[0])):
            return False
        return not self.dialect.skips_spaces and all(cell.startswith(" ") for cell in fields[1:] if cell)

    def _has_values_in_place(self, fields: list[str]) -> bool:
        cells = (fields[place] for place in self.header.value_columns if place < len(fields))
        return all(cell[:1].isdigit() or is_blank(text := canonical_text(cell)) or is_value(text) for cell in cells)

    def _is_shifted(self, fields: list[str]) -> bool:
        """Whether a short record with a word among its numbers would be right with a gap before its end."""
        gap = [""] * (self.width - len(fields))
        return len(fields) > 1 and any(
            self._has_values_in_place(fields[:place] + gap + fields[place:]) for place in range(len(fields) - 1)
        )

    def _open_quote(self) -> DatumwiseError:
        return DatumwiseError(f"a quote opened in row {self.line} is never closed: the file is damaged or cut off")

    def _ragged(self, line: int, fields: list[str]) -> str:
        return (
            f"row {line} has {len(fields)} fields where the header has {self.width}: "
            f"the file is ragged or cut off at {self.dialect.delimiter.join(fields)[:40]!r}"
        )
