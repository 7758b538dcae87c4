"""A table and its reference, cut to the columns and rows on which they can be compared."""

from collections import Counter
from dataclasses import dataclass, replace

from datumwise.errors import DatumwiseError
from tokenization_datumwise.choice import IDENTIFIER, Census, reason_to_ignore
from tokenization_datumwise.column import AnyColumn
from tokenization_datumwise.table import AnyTable

MIN_ROWS, MAX_COLUMNS = 50, 200


@dataclass(frozen=True)
class Pair:
    table: AnyTable
    real: AnyTable  # with the same columns
    ignored: dict[str, str]


def pair_up(table: AnyTable, real: AnyTable) -> Pair:
    pair = Pair(*_align(table, real))
    if min((~each.blank_rows()).sum() for each in (pair.table, pair.real)) < MIN_ROWS:
        raise DatumwiseError(f"a comparison needs {MIN_ROWS} rows in the table and in the reference")
    return pair


def _align(table: AnyTable, real: AnyTable) -> tuple[AnyTable, AnyTable, dict[str, str]]:
    """The two with the columns that both have and neither uses as a key, and why each other one is left out."""
    own, theirs = (_by_name(each) for each in (table, real))
    ignored = {own[name].label: "not in the reference" for name in own.keys() - theirs.keys()}
    ignored |= {theirs[name].label: "only in the reference" for name in theirs.keys() - own.keys()}
    pairs: list[tuple[AnyColumn, AnyColumn]] = []
    for name in sorted(own.keys() & theirs.keys()):
        pair = own[name], theirs[name]
        censuses = list(map(Census, pair))
        found = list(map(reason_to_ignore, pair, censuses, strict=True))
        if found.count("empty") == 1:  # filled in one table alone, which is a difference
            found.remove("empty")
        if reason := next(filter(None, found), IDENTIFIER if _are_keys(censuses) else None):
            ignored[pair[0].label] = reason
        elif len(pairs) == MAX_COLUMNS:
            ignored[pair[0].label] = f"beyond the limit of {MAX_COLUMNS} columns"
        else:
            pairs.append(pair)
    if not pairs:
        raise DatumwiseError("the table and the reference have no usable column in common")
    kept, matching = zip(*pairs, strict=True)
    return replace(table, columns=list(kept)), replace(real, columns=list(matching)), dict(sorted(ignored.items()))


def _by_name(table: AnyTable) -> dict[tuple[str, int], AnyColumn]:
    """Columns of one name are matched in their order."""
    columns: dict[tuple[str, int], AnyColumn] = {}
    seen: Counter[str] = Counter()
    for column in table.columns:
        columns[column.name, seen[column.name]] = column
        seen[column.name] += 1
    return columns


def _are_keys(censuses: list[Census]) -> bool:
    """Whole numbers that never repeat, and that the two tables take from separate ranges."""
    ranges = sorted(each.whole_range for each in censuses if each.whole_range and each.n_distinct == each.n_cells)
    return len(ranges) == 2 and ranges[0][1] < ranges[1][0]
