"""Which repeated runs look pasted, and which side of one is the copy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .correlations import spearman
from .fields import UNROUNDED, Field, differences
from .finding import Finding, Leads, Match, Sheet, name_columns, spaced
from .parts import MIN_ROWS
from .runs import LEAST_BACKGROUND, MAX_COPIES, Repeat, find_repeats, novel
from .shared_values import precision_bits

_MIN_CELLS = 4
_CELLS_THAT_COUNT = 30  # a longer run is no surer a sign: real tables repeat whole blocks too
_LONGEST = 0.3  # a run that fills more of a column is the table's design
_MAX_LAG = 12
_FILLED = 0.9
_IN_STEP = 0.3  # what is left of the strength of a run that the design of the table may explain
_SEQUENCE = 0.6  # of the bits that its cells would have if they were independent
_SHIFTED = 0.4  # of the strength of a run that repeats but for a constant, as codes and timetables do
_ALIGNED = 2  # times the strength of a run that fills just one group
_MAX_BITS = 16  # of one value; the further digits of a computed one add nothing
_DECISIVE = 2.5  # standard errors by which one side must fit its rows better to be called the original
_INNOCENT = "The rows share a source, such as one year's figures for two groups, or a block was pasted by mistake."


def pasted_runs(sheet: Sheet) -> Iterator[Leads]:
    fields = [field for field in sheet.fields if field.is_number and field.n_distinct > 2]
    if not fields:
        return
    blocks: dict[tuple[int, bool], list[list[Repeat]]] = {}
    for repeat in [*find_repeats(fields, sheet.n_rows), *_shifted_repeats(fields, sheet.n_rows)]:
        if len(repeat.rows) >= _MIN_CELLS:
            backwards = repeat.other_rows[0] > repeat.other_rows[-1]
            diagonal = repeat.other_rows[0] + repeat.rows[0] if backwards else repeat.other_rows[0] - repeat.rows[0]
            on_line = blocks.setdefault((int(diagonal), bool(backwards)), [])
            for block in on_line:
                if block[0].rows[0] <= repeat.rows[-1] and repeat.rows[0] <= block[0].rows[-1]:
                    block.append(repeat)
                    break
            else:
                on_line.append([repeat])
    found = [block for on_line in blocks.values() for block in on_line]
    strengths = np.array([max(_strength(sheet, repeat) for repeat in block) for block in found])
    is_discounted = np.zeros(len(found), bool)
    for field in sheet.fields if found else []:
        codes = field.load().codes
        is_discounted |= [_is_in_step(field, codes, block) for block in found]
    strengths = np.where(is_discounted, _IN_STEP * strengths, strengths)
    strengths *= [_ALIGNED if _aligned_side(sheet, _longest(block)) is not None else 1 for block in found]
    yield Leads("pasted_run", "pasted_run", strengths, lambda number: _describe(sheet, found[number]))


def _shifted_repeats(fields: list[Field], n_rows: int) -> Iterator[Repeat]:
    """Runs that stand twice in one column but for a constant. Their fields hold the differences from row to row."""
    rounded = [
        field for field in fields if field.is_measure and field.decimals < UNROUNDED and field.n_cells > n_rows / 2
    ]
    originals = dict(zip(differences(rounded), rounded, strict=True))
    varying = [field for field in originals if field.n_distinct > 2]
    for repeat in find_repeats(varying, n_rows) if varying else []:
        if (
            repeat.first is repeat.second
            and len(repeat.rows) >= MIN_ROWS
            and repeat.other_rows[0] < repeat.other_rows[-1]
        ):
            cells = originals[repeat.first].load()
            shifts = cells.values[cells.codes[repeat.other_rows]] - cells.values[cells.codes[repeat.rows]]
            if shifts[0] and np.allclose(shifts, shifts[0]):
                rows, other_rows = (np.append(each[0] - 1, each) for each in (repeat.rows, repeat.other_rows))
                yield replace(repeat, rows=rows, other_rows=other_rows, shift=float(shifts[0]))


def _is_in_step(field: Field, codes: np.ndarray, block: list[Repeat]) -> bool:
    """Whether a column that labels the rows, such as a year or a name, repeats along with the run, as in a panel."""
    here, there = codes[block[0].rows], codes[block[0].other_rows]
    if block[0].first is not block[0].second or any(field.place == repeat.first.place for repeat in block):
        return False
    return bool(np.mean(here == there) >= 0.8 and np.mean(here[1:] != here[:-1]) >= 0.5)


def _strength(sheet: Sheet, repeat: Repeat) -> float:
    """The bits of the run's distinct values beyond chance, discounted as far as its columns repeat anyway."""
    cells = repeat.first.load()
    if len(repeat.rows) > max(_LONGEST * repeat.first.n_cells, _CELLS_THAT_COUNT) or _are_kin(sheet, repeat):
        return 0.0
    run, chance = cells.codes[repeat.rows], 2 * np.log2(sheet.n_rows)
    if repeat.shift:  # its first cell has no difference that repeats
        run = run[1:]
    places = np.flatnonzero(novel(cells.values[run]))
    codes, first = np.unique(run[places], return_index=True)
    bits = np.minimum(precision_bits(cells, codes), _MAX_BITS)
    bits = np.where(cells.counts[codes] > MAX_COPIES, np.minimum(bits, cells.bits()[codes]), bits)
    # A value that lies a few steps from the one before it, as in a rising code, is worth only those steps.
    steps = np.abs(np.diff(cells.values[run], prepend=np.inf))[places[first]] * 10.0**repeat.first.decimals
    bits = np.minimum(bits, np.log2(1 + 2 * steps))
    surprise = np.sort(bits)[-_CELLS_THAT_COUNT:].sum() - chance
    if repeat.first.is_unordered:  # a long run of coarse values is unlikely as a sequence
        in_sequence = cells.bits()[run[novel(cells.values[run])]]
        surprise = max(surprise, _SEQUENCE * np.sort(in_sequence)[-_CELLS_THAT_COUNT:].sum() - chance)
    if repeat.shift:
        surprise *= _SHIFTED
    return float(surprise * np.log(repeat.background) / np.log(LEAST_BACKGROUND))


def _are_kin(sheet: Sheet, repeat: Repeat) -> bool:
    """Whether two columns agree in the same or nearby rows by nature, as a total and its main part, or a lag, do."""
    offset = int(repeat.other_rows[0] - repeat.rows[0])
    if repeat.first is repeat.second or abs(offset) > _MAX_LAG or repeat.other_rows[0] > repeat.other_rows[-1]:
        return False
    rows = np.arange(max(0, -offset), sheet.n_rows - max(0, offset))
    rows = rows[(rows < repeat.rows[0]) | (rows > repeat.rows[-1])]
    x, y = repeat.first.load().numbers()[rows], repeat.second.load().numbers()[rows + offset]
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if known.sum() < max(2 * len(repeat.rows), 0.5 * sheet.n_rows) or len(repeat.rows) < 1.5 * MIN_ROWS:
        return True
    often_equal = np.mean(x == y) > 2 * np.mean(x == np.roll(y, len(y) // 2)) + 0.01
    return bool(often_equal or abs(spearman(x, y)) > 0.5)


def _describe(sheet: Sheet, block: list[Repeat]) -> Finding:
    block = sorted(block, key=lambda repeat: repeat.first.place)
    longest = _longest(block)
    here, there = longest.rows, np.sort(longest.other_rows)
    firsts, seconds = [repeat.first.label for repeat in block], [repeat.second.label for repeat in block]
    shift = f", {'plus' if longest.shift > 0 else 'minus'} {abs(longest.shift):.10g}," if longest.shift else ""
    if shift:  # other columns have constants of their own
        firsts = seconds = [longest.first.label]
    values = ", ".join(sheet.cell(longest.first, row) for row in here[:3])
    text = (
        f"A run of {len(here):,} values ({values}, …) of {name_columns(firsts)} in {sheet.span(here)} stands again"
        f"{shift}{', in reverse,' * bool(longest.other_rows[0] > longest.other_rows[-1])} "
        f"{f'under {name_columns(seconds)} ' * (firsts != seconds)}in {sheet.span(there)}."
    )
    rows, sides, groups = np.union1d(here, there), (here, there), []
    if (side := _aligned_side(sheet, longest)) is not None:
        rows = sides[side]
        text += f" It fills {sheet.where(sheet.parts.main_group(rows), rows)} from end to end."
    elif abs(lead := _better_fit(sheet, block, longest)) >= _DECISIVE:
        rows, original = (there, here) if lead > 0 else (here, there)
        text += (
            f" It fits the other columns better in {sheet.span(original)}, so {sheet.span(rows)} seem to be the copy."
        )
    elif all(_fills_group(sheet, each) for each in sides):
        groups = list(dict.fromkeys(map(sheet.parts.main_group, sides)))
        text += f" It fills {' and '.join(sheet.where(each, rows) for each in groups)}, and either may be the copy."
    columns = list(dict.fromkeys(field.label for each in block for field in (each.first, each.second)))
    matches = [Match(pair, columns) for pair in np.column_stack([here, longest.other_rows]).tolist()]
    if here[0] == longest.other_rows[0] == there[0]:  # the same rows of another column
        return Finding(text, _INNOCENT, columns, rows, is_seen_in_rows=True)
    return Finding(text, _INNOCENT, columns, rows, matches, groups=groups)


def _longest(block: list[Repeat]) -> Repeat:
    return max(block, key=lambda repeat: len(repeat.rows))


def _fills_group(sheet: Sheet, rows: np.ndarray) -> bool:
    """Whether one group begins and ends where these rising rows do, give or take a few."""
    parts, span = sheet.parts, np.arange(rows[0], rows[-1] + 1)
    if (group := parts.main_group(span)) == parts.n_groups:
        return False
    return bool(np.count_nonzero(parts.group_of_row[span] == group) >= _FILLED * max(len(span), parts.sizes[group]))


def _aligned_side(sheet: Sheet, repeat: Repeat) -> int | None:
    """0 or 1 for the side of a run that fills a group, if both ends of the other side lie further from a border.

    A group that was copied to the top of another is filled too, so that alone does not tell the copy from the original.
    """
    sides = repeat.rows, np.sort(repeat.other_rows)
    filled = [side for side in (0, 1) if _fills_group(sheet, sides[side])]
    if not filled:
        return None
    borders = np.flatnonzero(np.diff(sheet.parts.group_of_row, prepend=-1, append=-1))
    misses = [np.abs(borders[:, None] - [rows[0], rows[-1] + 1]).min(0) for rows in sides]
    return next((side for side in filled if (misses[side] < misses[1 - side]).all()), None)


def _better_fit(sheet: Sheet, block: list[Repeat], repeat: Repeat) -> float:
    """By how many standard errors the other columns predict the run better in its first place than in its second."""
    pasted = {field.place for each in block for field in (each.first, each.second)}
    predictors = [field for field in sheet.fields if field.place not in pasted]
    by_place = {field.place: field for field in sheet.fields}
    elsewhere = spaced(np.flatnonzero(~sheet.mask(np.union1d(repeat.rows, repeat.other_rows))), 2000)
    n = min(len(repeat.rows), 2000)
    if n < MIN_ROWS or not predictors or len(elsewhere) < 2 * len(predictors):
        return 0.0
    rows = np.concatenate([repeat.rows[:n], repeat.other_rows[:n], elsewhere])
    design = np.column_stack([np.nan_to_num(field.load().ranks()[rows] - 0.5) for field in predictors])
    ridge = design[2 * n :].T @ design[2 * n :] + np.eye(len(predictors))
    errors = []
    for field, side in ((repeat.first, slice(0, n)), (repeat.second, slice(n, 2 * n))):
        target = np.nan_to_num(by_place[field.place].load().ranks()[rows] - 0.5)
        weights = np.linalg.solve(ridge, design[2 * n :].T @ target[2 * n :])
        errors.append(np.abs(target[side] - design[side] @ weights))
    gain = errors[1] - errors[0]
    return float(gain.mean() / (gain.std() + 1e-9) * np.sqrt(n))
