"""Respondents who give one answer to every question in a block of like questions."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.special import rel_entr

from .fields import Field
from .finding import Bars, Finding, Leads, Sheet, nothing, percent
from .parts import effective

_MIN_QUESTIONS = 6
_MIN_ANSWERS, _MAX_ANSWERS = 3, 11  # a scale from 0 to 10 is the longest in common use
_MAX_MODE = 0.6  # where one answer is more common, as "never" is, a straight line is the ordinary case
_INNOCENT = "Some people do feel the same about every question, and tired respondents do this by themselves."


def straight_lining(sheet: Sheet) -> Iterator[Leads]:
    for block in _blocks(sheet):
        fields = [field for field, _ in block]
        n_answered, n_same = _tally(block, sheet.n_rows)
        valid = n_answered >= max(_MIN_QUESTIONS, 0.8 * len(block))
        straight = valid & (n_same == n_answered)
        if not straight.any():
            yield nothing("straight_lining")
            continue
        yield from _leads(sheet, fields, straight, valid & ~straight & (n_same >= 0.75 * n_answered), valid)


def _leads(
    sheet: Sheet, fields: list[Field], straight: np.ndarray, nearly: np.ndarray, valid: np.ndarray
) -> Iterator[Leads]:
    labels = [field.label for field in fields]
    questions = f"one answer to all {len(fields)} questions from `{labels[0]}` to `{labels[-1]}`"

    def in_part(part: int) -> Finding:
        rows = sheet.parts.rows(part, straight.astype(float))
        inside = sheet.mask(rows)
        own, rest = (float(straight[side].sum() / max(1, valid[side].sum())) for side in (inside, ~inside))
        text = (
            f"In {sheet.where(part, rows)}, {straight[rows].sum():,} of {len(rows):,} respondents give {questions}, "
            f"against {percent(rest)} elsewhere."
        )
        plot = Bars("Share of respondents", ["with one answer throughout"], [own], [rest])
        return Finding(text, _INNOCENT, labels, rows[straight[rows]], plot=plot, is_seen_in_rows=True)

    def scattered(_: int) -> Finding:
        text = (
            f"{straight.sum():,} of {valid.sum():,} respondents give {questions}. "
            f"Only {nearly.sum():,} others give one answer to three quarters of them."
        )
        return Finding(text, _INNOCENT, labels, np.flatnonzero(straight), is_seen_in_rows=True)

    yield Leads("straight_lining", "straight_lining.part", sheet.parts.excess(straight, valid), in_part)
    # Honest agreement comes in degrees, so that more people nearly give one answer throughout than quite do.
    n = np.array([straight.sum() + nearly.sum()])
    share = straight.sum() / n
    strength = effective(n) * (rel_entr(share, 0.4) + rel_entr(1 - share, 0.6))
    yield Leads("straight_lining", "straight_lining", np.where(share > 0.4, strength, 0), scattered)


def _blocks(sheet: Sheet) -> Iterator[list[tuple[Field, list[str]]]]:
    """Neighbouring columns on one scale, each with its answers by code."""
    block: list[tuple[Field, list[str]]] = []
    for is_question, fields in groupby(sheet.fields, lambda field: _MIN_ANSWERS <= field.n_distinct <= _MAX_ANSWERS):
        for field in fields if is_question else []:
            answers = _answers(sheet, field)
            scale = {answer for _, known in block for answer in known}
            if len(scale & set(answers)) < 0.6 * len(scale | set(answers)):
                yield from [block] * _is_block(block)
                block = []
            block.append((field, answers))
        yield from [block] * _is_block(block)
        block = []


def _is_block(block: list[tuple[Field, list[str]]]) -> bool:
    if len(block) < _MIN_QUESTIONS:
        return False
    return bool(np.mean([field.load().counts.max() / field.n_cells for field, _ in block]) <= _MAX_MODE)


def _answers(sheet: Sheet, field: Field) -> list[str]:
    cells = field.load()
    if field.kind != "text":
        return list(map(str, cells.values))
    rows = np.array([np.argmax(cells.codes == code) for code in range(field.n_distinct)])
    return [cell.strip().lower() for cell in sheet.given.cells(field.place, rows)]


def _tally(block: list[tuple[Field, list[str]]], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """By row: the questions that were answered, and those that got the row's commonest answer."""
    scale = sorted({answer for _, answers in block for answer in answers})
    counts = np.zeros((len(scale) + 1, n_rows), np.uint8)
    for field, answers in block:
        counts[field.load().by_row(np.array([scale.index(each) for each in answers]), -1), np.arange(n_rows)] += 1
    return counts[:-1].sum(0), counts[:-1].max(0)
