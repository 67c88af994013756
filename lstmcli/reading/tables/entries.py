"""From the cutouts of a table's cells to a reading and a status for each."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PIL import ImageOps

from lstmcli.imaging.marks import Line
from lstmcli.imaging.tables.cutouts import Cutout
from lstmcli.imaging.tables.mesh import Span
from lstmcli.network.model import Model
from lstmcli.reading.numbers import judge_number
from lstmcli.reading.tables.cell_lines import transcribe_cells
from lstmcli.reading.tables.cells import Cell
from lstmcli.reading.tables.columns import weighed_by_form
from lstmcli.reading.transcript import Transcript, is_number

_WIDE_GAP = 1.4  # heights of the writing
_PICTURE_SIZE = (640, 80)  # pixels, at most

_UNCLEAR = "there is a mark here, but no number; check it by eye"
_FAINT = "this may be a stray line and no number; check it by eye"
_SEVERAL = "more than one line of numbers in the cell; check it by eye"
_WITH_MORE = "there is other writing in the cell too; check it by eye"
_GAP = "there is a wide gap in it, so it may be two numbers; check it by eye"
_ASTRIDE = "the writing lies across a line, and may belong to the next cell; check it by eye"


@dataclass(frozen=True)
class Entry:
    span: Span
    cell: Cell  # with no place yet
    number_chance: float = 0.0  # that the writing is a number at all
    is_astride: bool = False
    has_gap: bool = False

    @property
    def is_written(self) -> bool:
        return self.cell.status != "blank"


@dataclass
class _Seen:
    """What is kept of a cutout while the rest of its table is read."""

    span: Span
    is_written: bool
    lines: list[Transcript]  # the main one first
    is_astride: bool
    is_unmarked: bool
    picture: bytes | None


def _jpeg(cutout: Cutout) -> bytes | None:
    if cutout.photo is None:
        return None
    small, saved = cutout.photo.crop(cutout.framed()), io.BytesIO()
    small.thumbnail(_PICTURE_SIZE)
    # A photo's grey paper would be hard to read on a white sheet.
    ImageOps.autocontrast(small, (0, 5), preserve_tone=True).save(saved, "JPEG", quality=85)
    return saved.getvalue()


def _has_gap(line: Line) -> bool:
    inked = np.flatnonzero(line.body.any(axis=0))
    return bool(np.diff(inked).max(initial=0) > _WIDE_GAP * len(line.body))


def _judge(model: Model, seen: _Seen, threshold: float, pattern: re.Pattern[str] | None) -> Entry:
    if not seen.is_written:
        return Entry(seen.span, Cell(None, "blank"))
    cell = Cell(None, "unsure", reason=_UNCLEAR, picture=seen.picture)
    if not seen.lines:
        return Entry(seen.span, cell)
    chances = [each.chance_of(is_number) for each in seen.lines]
    if sum(chance > 0.5 for chance in chances) > 1:
        return Entry(seen.span, replace(cell, status="several", reason=_SEVERAL), max(chances))
    number = judge_number(model, seen.lines[0], threshold, pattern)
    has_gap = chances[0] > 0.5 and _has_gap(seen.lines[0].line)
    doubts = (
        (len(chances) > 1, _WITH_MORE),
        (has_gap, _GAP),
        (seen.is_astride, _ASTRIDE),
        (seen.is_unmarked, _FAINT),
    )
    reason = number.reason or next((reason for applies, reason in doubts if applies), None)
    cell = replace(
        cell,
        status="unsure" if reason else "ok",
        text=number.text,
        confidence=number.confidence,
        reason=reason,
    )
    return Entry(seen.span, cell, chances[0], seen.is_astride, has_gap)


def read_entries(
    model: Model,
    bands: Iterable[list[Cutout]],
    threshold: float,
    pattern: re.Pattern[str] | None,
    keeps_pictures: bool,
) -> list[Entry]:
    table = [
        _Seen(
            cutout.span,
            cutout.photo is not None,
            lines,
            cutout.is_astride,
            cutout.is_unmarked,
            _jpeg(cutout) if keeps_pictures else None,
        )
        for band in bands
        for cutout, lines in zip(band, transcribe_cells(model, band), strict=True)
    ]
    columns = defaultdict(list)
    for seen in table:
        if seen.lines:
            columns[seen.span.column].append(seen)
    for column in columns.values():
        weighed = weighed_by_form([seen.lines[0] for seen in column])
        for seen, line in zip(column, weighed, strict=True):
            seen.lines[0] = line
    return [_judge(model, seen, threshold, pattern) for seen in table]
