"""The glossary of statistics, as Markdown."""

import textwrap
from itertools import groupby

from tokenization_datumwise.registry import FAMILIES, Family, declared_names
from tokenization_datumwise.table_profile import MAX_ROWS

_INTRODUCTION = """# Statistics

The table model reads these {cell} statistics of each cell and {column} of each column. They are computed on a
sample of at most {rows:,} rows of the table. A statistic is 0 where it does not apply. For each cell statistic `x`, a
column also has `mean_x` and `spread_x`, its mean and standard deviation over the sample.

| Term | Meaning |
|---|---|
| Grid | The numbers that a column's precision allows. For prices in cents, one step of the grid is 0.01. |
| Heap | A number that is much commoner than those around it |
| Class | One of a column's nine commonest values, a sixth of its other numbers, or all the rest |
| (log), (asinh) | The figure is given on that scale. Counts get a small offset first, as 0 has no log. |

To add a statistic, write one function under its family's decorator in a `stats_*.py` file of
[the tokenizer](../tokenization/tokenization_datumwise/registry.py). `python scripts/glossary.py` then writes this
page anew. A checkpoint lists the statistics that it reads, so older ones are not affected.
"""


def glossary() -> str:
    counts = {"cell": len(declared_names("cell")), "column": len(declared_names("column"))}
    parts = [_INTRODUCTION.format(rows=MAX_ROWS, **counts)]
    for level in counts:
        parts.append(f"## Of each {level}\n")
        families = [family for family in FAMILIES if family.level == level]
        parts += map(_section, sorted(families, key=lambda family: family.statistics[0].formula.__module__))
    return "\n".join(parts)


def _section(family: Family) -> str:
    lines = [f"### {family.title}", "", textwrap.fill(family.purpose, 120), "", "| Statistic | Meaning |", "|---|---|"]
    for meaning, statistics in groupby(family.statistics, key=lambda statistic: statistic.meaning):
        lines.append(f"| {', '.join(f'`{each.name}`' for each in statistics)} | {meaning} |")
    return "\n".join(lines) + "\n"
