"""A table's lines and shading, and the truth about where its rows and columns divide.

Where every row has a line, a divider is a narrow band along it, even if the line has faded.
Otherwise it is the whole gap in the writing, since no one place in that is more right."""

import itertools

import numpy as np
from numpy.typing import NDArray

from lstmcli.training.synthetic.chance import chance, log_uniform, pick
from lstmcli.training.synthetic.tables.sheet import Point, Sheet, Truth
from lstmcli.training.synthetic.tables.table import Lengths, Table

_NEARBY_ROWS = 6  # above and below, whose entries bound a gutter


def _runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(runs, 2): where each run of true flags starts, and where it has ended."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _divides(owners: NDArray[np.intp]) -> NDArray[np.bool_]:
    """(rows + 1, columns): whether each place's top is the edge of a cell."""
    return np.asarray(np.diff(owners, axis=0, prepend=-1, append=-1) != 0)


def _shade(sheet: Sheet, table: Table) -> None:
    rng, xs, ys, shading = sheet.rng, table.xs, table.ys, table.style.shading
    light, dark = rng.uniform(0.6, 0.95), rng.uniform(0.05, 0.4)
    if shading == "none":
        return
    for index, row in enumerate(table.rows):
        tone = 1.0
        if shading == "zebra" and index % 2:
            tone = light
        elif shading == "bands" and chance(rng, 0.55):
            tone = pick(rng, [light, dark, rng.uniform(0.1, 0.4), rng.uniform(0.5, 0.95)])
        if row.role != "extra" and not (tone < 0.5 and any(e.is_handwritten for e in row.entries)):
            sheet.shade((xs[0], ys[index], xs[-1], ys[index + 1]), tone)
    for column in range(len(xs) - 1):
        if shading == "columns" or table.style.kind == "card":
            if chance(rng, 0.4 if shading == "columns" else 0.08):
                sheet.shade((xs[column], ys[0], xs[column + 1], ys[-1]), light)
        elif shading == "cells":
            for index in np.flatnonzero(rng.random(len(table.rows)) < 0.3).tolist():
                sheet.shade((xs[column], ys[index], xs[column + 1], ys[index + 1]), light)
    if shading == "heading" or chance(rng, 0.5):
        sheet.shade((xs[0], ys[0], xs[-1], ys[table.headings]), pick(rng, [light**2, dark]))


class _Ruler:
    """Draws the lines that run one way. It thinks of them as level, between rows."""

    def __init__(
        self, sheet: Sheet, table: Table, is_upright: bool, strength: float, is_by_hand: bool
    ) -> None:
        rng, style = sheet.rng, table.style
        self._sheet, self._is_upright, self._size = sheet, is_upright, style.size
        self.places, self.along = (table.xs, table.ys) if is_upright else (table.ys, table.xs)
        self.divides = _divides(table.owners.T if is_upright else table.owners)
        self._strength = strength * (rng.uniform(0.4, 1) if chance(rng, 0.2) else 1)
        self._dash = rng.uniform(0.25, 0.7) * style.size if chance(rng, 0.06) else 0
        self._fade_share = 0.2 * (style.is_grid and chance(rng, 0.25))
        # How far each line's two ends are from where they should be.
        self.slips = rng.normal(0, 0.08 * style.pitch * is_by_hand, (len(self.places), 2))
        self._overshoot = 0.4 * style.size * is_by_hand

    def _point(self, index: int, along: float, aside: float = 0) -> Point:
        share = (along - self.along[0]) / (self.along[-1] - self.along[0])
        first, last = self.slips[index]
        place = self.places[index] + first + (last - first) * share + aside
        return (place, along) if self._is_upright else (along, place)

    def stroke(self, index: int, start: float, end: float, weight: float, aside: float = 0) -> None:
        rng = self._sheet.rng
        width = max(1, weight * self._size / 12)
        strength = self._strength * weight * rng.uniform(0.85, 1.1)
        pieces = [
            (start - self._overshoot * rng.random(), end + self._overshoot * rng.random(), 1.0)
        ]
        if self._dash and weight == 1:
            pieces = [
                (at, at + self._dash * 0.4, 1.5) for at in np.arange(start, end, self._dash + 1)
            ]
        elif weight == 1 and chance(rng, self._fade_share):
            first = rng.uniform(start, end)
            last = min(end, first + rng.uniform(0.1, 0.6) * (end - start))
            pieces = [(start, first, 1), (first, last, pick(rng, [0, 0.1, 0.25])), (last, end, 1)]
        for first, last, share in pieces:
            ends = [self._point(index, first, aside), self._point(index, last, aside)]
            self._sheet.rule(ends, strength * share, width)

    def draw(self, index: int, weight: float, reach: int) -> None:
        """As far as place `reach`. A weight of 0 is a double line."""
        for first, last in _runs(self.divides[index, :reach]):
            for aside in (0,) if weight else (-0.13 * self._size, 0.13 * self._size):
                self.stroke(index, self.along[first], self.along[last], weight or 1.1, aside)

    def mark(self, index: int, first: int, last: int, gap: tuple[float, float] | None) -> None:
        """The divider beside places `first` to `last`: along its line, or all over `gap`."""
        half = max(1.7, 0.18 * self._size)
        truth = Truth.COLUMN_DIVIDER if self._is_upright else Truth.ROW_DIVIDER
        is_slanted = self.slips[index].any() and not gap
        for start, end in itertools.pairwise(
            np.linspace(self.along[first] - 1, self.along[last] + 1, 9 if is_slanted else 2)
        ):
            middle = self._point(index, (start + end) / 2)[not self._is_upright]
            reach = half
            if gap:
                middle, reach = sum(gap) / 2, max(half, (gap[1] - gap[0]) / 2 - 0.1 * self._size)
            low, high = middle - reach, middle + reach
            self._sheet.mark(
                (low, start, high, end) if self._is_upright else (start, low, end, high), truth
            )


def _draw_lines(sheet: Sheet, table: Table, across: _Ruler, down: _Ruler) -> None:
    rng, style = sheet.rng, table.style
    rows, columns = len(table.rows) - (table.rows[-1].role == "extra"), len(table.xs) - 1
    heavy = pick(rng, [1, 1, 1.6, 2.2, 0] if style.kind != "puzzle" else [1.5, 2, 3])
    has_heavy_groups = style.kind == "puzzle" or chance(rng, 0.2)
    for ruler, ruling, count, reach, heading in (
        (across, style.across, rows, columns, table.headings),
        (down, style.down, columns, rows, 1),
    ):
        if style.is_grid:
            has_ends = chance(rng, 0.9)
        else:
            has_ends = chance(rng, 0.15 if ruling == "none" else 0.85 if ruler is across else 0.5)
        for index in range(count + 1):
            is_group = (index - heading * (style.kind != "puzzle")) % style.group == 0
            is_total = ruler is across and index < count and table.rows[index].role == "total"
            if index in (0, count):
                if has_ends or (ruler is across and rows < len(table.rows)):
                    ruler.draw(index, heavy, reach)
            elif ruling != "none" and (index == heading or is_total):
                ruler.draw(index, heavy if style.kind != "puzzle" else 1, reach)
            elif ruling == "all" or (ruling == "groups" and is_group):
                ruler.draw(index, heavy if is_group and has_heavy_groups else 1, reach)
    if style.across == "all":
        return
    underlines, is_close = chance(rng, 0.3), chance(rng, 0.4)
    for index, row in enumerate(table.rows):  # short lines under headings and over sums
        for entry in row.entries:
            left, right = table.xs[[entry.column, entry.column + entry.columns]]
            inset = min(style.padding / 3, style.height)
            if row.role == "heading" and (
                underlines or (entry.columns > 1 and style.across != "none")
            ):
                lift = min(0, table.inked[index, entry.column, 3] + 1.5 - table.ys[index + 1])
                across.stroke(index + 1, left + inset, right - inset, 1.1, lift * is_close)
            elif row.role == "total" and entry.column and underlines:
                across.stroke(index, left + inset, right - inset, 1.1)


def _or_else(lengths: Lengths, others: Lengths) -> Lengths:
    return np.where(np.isnan(lengths), others, lengths)


def _gaps(lows: Lengths, highs: Lengths, edges: Lengths, size: float) -> list[tuple[float, float]]:
    """Where nothing is written, the middle of the place stands in."""
    middles, quarters = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 4
    lows, highs = _or_else(lows, middles - quarters), _or_else(highs, middles + quarters)
    outer = 0.6 * size  # nothing shows where a table with no frame ends
    return list(zip([lows[0] - outer, *highs], [*lows, highs[-1] + outer], strict=True))


def _mark_dividers(sheet: Sheet, table: Table, across: _Ruler, down: _Ruler) -> None:
    style, (left, top, right, bottom) = table.style, table.area
    tops, bottoms = np.fmin.reduce(table.inked[..., 1], 1), np.fmax.reduce(table.inked[..., 3], 1)
    row_gaps = _gaps(tops, bottoms, table.ys, style.size)
    lefts, rights = table.inked[..., 0].copy(), table.inked[..., 2].copy()
    is_merged = ~(down.divides[:-1] & down.divides[1:]).T
    lefts[is_merged] = rights[is_merged] = np.nan
    widest = np.fmin.reduce(lefts), np.fmax.reduce(rights)
    outermost = _gaps(*widest, table.xs, style.size)
    if not style.shows_rows:
        top, bottom = sum(row_gaps[0]) / 2, sum(row_gaps[-1]) / 2
        down.along = np.array([top, *table.ys[1:-1], bottom])
    if style.down != "all":
        left = min(sum(outermost[0]) / 2, np.fmin.reduce(table.inked[:, 0, 0], initial=np.inf))
        right = sum(outermost[-1]) / 2
        across.along = np.array([left, *table.xs[1:-1], right])
    sheet.mark((left, top, right, bottom), Truth.TABLE)
    sheet.mark_size((left, top, right, bottom), style.size)
    for index, divides in enumerate(across.divides):
        for first, last in _runs(divides):
            across.mark(index, first, last, None if style.shows_rows else row_gaps[index])
    if style.down == "all":
        for index, divides in enumerate(down.divides):
            for first, last in _runs(divides):
                down.mark(index, first, last, None)
        return
    for row in range(len(table.rows)):
        first = max(row - _NEARBY_ROWS, 0 if row < table.headings else table.headings)
        near = slice(first, row + _NEARBY_ROWS + 1)
        lows = _or_else(np.fmin.reduce(lefts[near]), widest[0])
        highs = _or_else(np.fmax.reduce(rights[near]), widest[1])
        gaps = _gaps(lows, highs, table.xs, style.size)
        gaps[0], gaps[-1] = (left, left), (right, right)
        for index in np.flatnonzero(down.divides[:, row]).tolist():
            down.mark(index, row, row + 1, gaps[index])


def rule_table(sheet: Sheet, table: Table) -> None:
    strength = pick(
        sheet.rng, [1, 0.8, log_uniform(sheet.rng, 0.12, 1), log_uniform(sheet.rng, 0.2, 1)]
    )
    is_by_hand = table.style.kind == "notebook" or (
        table.style.kind == "form" and chance(sheet.rng, 0.15)
    )
    across, down = (_Ruler(sheet, table, way, strength, is_by_hand) for way in (False, True))
    _shade(sheet, table)
    _draw_lines(sheet, table, across, down)
    _mark_dividers(sheet, table, across, down)
