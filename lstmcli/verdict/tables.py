"""From the transcripts of a page's cells to its tables."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

from lstmcli import reasons
from lstmcli.layout.regions import Region, Span
from lstmcli.layout.tables import TableLayout
from lstmcli.recognise.transcript import Transcript, Writing
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell
from lstmcli.verdict.columns import (
    weighed_by_form,
    weighed_by_marks,
    weighed_for_specks,
    with_habits,
    with_lost_points_doubted,
    with_odd_marks_doubted,
)
from lstmcli.verdict.fit import misfits
from lstmcli.verdict.lone_digits import main_line_of
from lstmcli.verdict.numbers import Context, judge_entry
from lstmcli.verdict.scale import notes_on_scale
from lstmcli.verdict.status import doubted
from lstmcli.verdict.words import with_words_marked

_MERGED = Cell(status="blank", reasons=(reasons.MERGED,))


def judge_tables(
    layout: TableLayout, writings: list[Writing], context: Context
) -> PageResult[Cell]:
    tables = [
        (index, [each for each in writings if each.region.table == index])
        for index in range(len(layout.grids))
    ]
    if not layout.wanted:  # tiles, or a frame, are no table beside one that is filled in
        tables = [each for each in tables if any(one.is_written for one in each[1])] or tables
    readings: list[Cell] = []
    doubts: dict[int, str] = {}
    for number, (index, own) in enumerate(tables, 1):
        cells = [_judge_cell(*each) for each in _in_their_columns(own, context)]
        cells = with_words_marked(with_lost_points_doubted(with_odd_marks_doubted(cells)))
        for misfit in list(misfits(cells)):
            doubts.setdefault(number, misfit.cause)
            why = reasons.GRID_IN_DOUBT(misfit.cause)
            cells = [
                doubted(c, why) if c.status == "ok" and misfit.touches(c) else c for c in cells
            ]
        readings += [
            replace(
                cell,
                table=number,
                picture=None if cell.status == "ok" or cell.words else cell.picture,
            )
            for cell in _row_by_row(layout, index, cells)
        ]
    count = len(layout.outside)
    words = ("1 number", "was") if count == 1 else (f"{count} numbers", "were")
    outside = (reasons.NUMBERS_OUTSIDE(*words),) * (count > 0)
    return PageResult(
        readings or [Cell(status="blank", reasons=(reasons.NO_TABLE,))],
        notes=outside + notes_on_scale(readings, layout.size),
        doubts=doubts,
        unread=layout.outside,
    )


def _in_their_columns(table: list[Writing], context: Context) -> list[tuple[Writing, Context]]:
    """Each main line weighed against the others of its column, and with that column's habits."""
    columns, lines, habits = defaultdict(list), dict[int, Transcript](), dict[int, Context]()
    for index, each in enumerate(table):
        if each.lines and each.region.span:
            columns[each.region.span.column].append(index)
    for column in columns.values():
        own = weighed_by_marks(weighed_by_form([main_line_of(table[index]) for index in column]))
        lines.update(zip(column, own, strict=True))
        habits.update(dict.fromkeys(column, with_habits(context, own)))
    placed = [(each, context) for each in table]
    for index, line in zip(lines, weighed_for_specks(list(lines.values())), strict=True):
        placed[index] = replace(table[index], lines=[line, *table[index].lines[1:]]), habits[index]
    return placed


def _judge_cell(writing: Writing, context: Context) -> Cell:
    cell, region = judge_entry(Cell, writing, context), writing.region
    return _at(region, cell, outline=region.quad, picture=writing.thumbnail)


def _at(region: Region, cell: Cell, **more: Any) -> Cell:
    assert region.span
    row, column, rows, columns = region.span
    is_merged, box = rows * columns > 1, list(region.box)
    return replace(cell, row=row + 1, column=column + 1, is_merged=is_merged, box=box, **more)


def _row_by_row(layout: TableLayout, table: int, cells: list[Cell]) -> list[Cell]:
    """One for every place in the wanted columns."""
    found = {(cell.row, cell.column): cell for cell in cells}
    return [
        found.get((row + 1, column + 1)) or _at(layout.region(table, Span(row, column)), _MERGED)
        for row, column in product(range(layout.grids[table].shape[0]), layout.columns(table))
    ]
