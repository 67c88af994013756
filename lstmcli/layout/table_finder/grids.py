"""From one table's maps to its grid: its cells, which are merged, and which are in doubt."""

import numpy as np

from lstmcli import reasons
from lstmcli.layout.grid import Grid, check_cell_count
from lstmcli.layout.regions import Span
from lstmcli.layout.table_finder.dividers import Dividers, along, find_dividers
from lstmcli.layout.table_finder.looks import Patch
from lstmcli.layout.table_finder.straightening import Straight, straightened
from lstmcli.page.filters import Array, Mask, median, spread_down

_MARGIN = 12  # pixels of the maps, around a table
_UNIT = 1.6  # `Grid.unit`, in sizes of the writing
_MERGED, _ABSENT, _CLEAR = 0.3, 0.4, 0.6  # mean chances of a divider, along one cell
_SOME_SUPPORT = 0.2  # the same, along a row that is written in
_CUT_THROUGH = 0.25  # of the sides in a column; if writing crosses more, it is prose
_NEARLY_ALL = 0.76  # of an outer row's sides; if so many lack their line, it is outside
_MOST_UNCLEAR = 0.6  # of a table's cells
_FEWEST_CELLS = 3  # a smaller table, or a single column, counts only if it is of numbers
_WHOLE = 0.65  # of the writing that a column's cells usually have
_STRUCK = 0.5  # the mean chance, over a cell's writing
_A_LINE = 10  # pixels of the maps; no line of writing is higher
_WRITTEN = 6  # pixels of writing, which is about half a digit


def _cut_out(patch: Patch) -> Straight:
    maps, (rows, columns) = patch.maps, patch.window
    y, x = (np.arange(part.start - _MARGIN, part.stop + _MARGIN) for part in (rows, columns))
    height, width = maps.table.shape
    window = np.s_[max(0, y[0]) : y[-1] + 1, max(0, x[0]) : x[-1] + 1]
    beyond = [((at < 0).sum(), (at >= side).sum()) for at, side in ((y, height), (x, width))]
    seen = [np.pad(getattr(maps, name)[window], beyond) for name in Straight._fields[:-3]]
    places = np.meshgrid(x.astype(np.float32) + 0.5, y.astype(np.float32) + 0.5)
    table = np.pad(patch.mask, _MARGIN).astype(np.float32)
    return Straight._make([*seen, table, *places])


def _crossings(rows: Array, columns: Array) -> Array:
    """(rows, columns, 2): x and y."""
    row, column = np.indices((len(rows), len(columns)))
    x = median(columns, axis=1)[column]
    for _ in range(2):
        y = rows[row, x.astype(int).clip(0, rows.shape[1] - 1)]
        x = columns[column, y.astype(int).clip(0, columns.shape[1] - 1)]
    return np.stack([x, y], axis=2)


def _sampled(values: Array, points: Array) -> Array:
    """Between pixels."""
    at = (points - 0.5).clip(0, np.array(values.shape[::-1]) - 1.001)
    (x, y), (dx, dy) = np.moveaxis(at.astype(int), -1, 0), np.moveaxis(at % 1, -1, 0)
    upper, lower = (values[y + n, x] * (1 - dx) + values[y + n, x + 1] * dx for n in (0, 1))
    return np.asarray(upper * (1 - dy) + lower * dy)


def _sums(values: Array, xs: Array) -> Array:
    """Of each row of `values`, from each of its `xs` to the next."""
    totals = np.pad(values, ((0, 0), (1, 0))).cumsum(axis=1)
    return np.diff(np.take_along_axis(totals, np.rint(xs).astype(int).clip(0, values.shape[1]), 1))


def _cell_sums(values: Array, nodes: Array) -> Array:
    """(rows, columns)."""
    totals = np.pad(values, ((1, 0), (1, 0))).cumsum(axis=0, dtype=float).cumsum(axis=1)
    middles = (nodes[:-1, :-1] + nodes[:-1, 1:] + nodes[1:, :-1] + nodes[1:, 1:]) / 4
    half = np.abs(nodes[1:, 1:] - nodes[:-1, :-1]) / 2
    (left, top), (right, bottom) = (
        np.moveaxis(np.rint(middles + sign * half).astype(int).clip(0, values.shape[::-1]), 2, 0)
        for sign in (-1, 1)
    )
    return np.asarray(
        totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    )


class _Sides:
    """What the maps say about the side between each cell and the one under it."""

    def __init__(self, maps: Straight, dividers: Dividers, xs: Array) -> None:
        inner, lengths = dividers.paths[1:-1], np.diff(xs[1:-1]).clip(1)
        chances = _sums(along(spread_down(maps.row_divider, 1), inner), xs[1:-1]) / lengths
        crossing = np.minimum(*(along(maps.writing, inner + n) for n in (-1, 1)))
        crossing = np.minimum(crossing, along(maps.writing, inner))
        self.chances = chances  # (rows - 1, columns)
        self.is_absent: Mask = chances < _ABSENT
        self.crossing = _sums(crossing > 0.5, xs[1:-1])  # how far it runs through writing
        self.is_crossed: Mask = (chances < _MERGED) & (self.crossing >= 2)
        # (rows, columns): cells that a divider may run through.
        self.may_be_two: Mask = np.zeros((len(xs) - 1, xs.shape[1] - 1), bool)
        levels = median(dividers.paths, axis=1)
        for path in dividers.rejected:
            row = int(np.searchsorted(levels, median(path))) - 1
            if 0 <= row < len(self.may_be_two) and np.abs(levels - median(path)).min() > 3:
                seen = _sums(along(maps.row_divider, path[None]), xs[row : row + 1])[0]
                self.may_be_two[row] |= seen > _CLEAR * np.diff(xs[row])


def _joined(sides: _Sides, is_written: Mask) -> Mask:
    """Cells are one where writing runs from one into the other, and so are the empty ones that no
    divider parts from those. A missing line alone joins nothing, for it may only have faded."""
    joined = sides.is_crossed.copy()
    for _ in range(len(joined)):
        before, after = (np.pad(joined, pad) for pad in (((1, 0), (0, 0)), ((0, 1), (0, 0))))
        grown = sides.is_absent & ((before[:-1] & ~is_written[1:]) | (after[1:] & ~is_written[:-1]))
        grown |= (before[:-1] | after[1:]) & (sides.crossing >= 2) & (sides.chances < _CLEAR)
        if not (grown & ~joined).any():
            break
        joined |= grown
    return joined


def _merged(below: Mask, beside: Mask) -> tuple[Span, ...]:
    """From whether each cell is joined to the one below it, and to the one beside it."""
    below, beside = np.pad(below, ((0, 1), (0, 0))), np.pad(beside, ((0, 0), (0, 1)))
    is_taken, spans = np.zeros_like(below), []
    for row, column in np.argwhere(below | beside).tolist():
        if is_taken[row, column]:
            continue
        columns = 1
        while beside[row, column + columns - 1] and not is_taken[row, column + columns]:
            columns += 1
        rows = 1 + int(below[row:, column : column + columns].any(axis=1).argmin())
        is_taken[row : row + rows, column : column + columns] = True
        if rows * columns > 1:
            spans.append(Span(row, column, rows, columns))
    return tuple(spans)


class _Cells:
    """Between these dividers."""

    def __init__(self, maps: Straight, rows: Dividers, columns: Dividers) -> None:
        self.nodes = _crossings(rows.paths, columns.paths)
        self.writing = _cell_sums(maps.writing, self.nodes)
        self.is_written: Mask = self.writing > _WRITTEN
        self.level = _Sides(maps, rows, self.nodes[..., 0])
        # The tail of a digit joins no two rows: most of the writing must lie on the divider.
        self.level.is_crossed &= (
            _A_LINE * self.level.crossing > self.writing[:-1] + self.writing[1:]
        )
        self.upright = _Sides(maps.transposed(), columns, self.nodes[..., 1].T)
        # Nor do two whole numbers that touch, or the rings around them.
        usual = self.writing.sum(axis=0) / self.is_written.sum(axis=0).clip(1)
        self.numbers = _cell_sums(maps.writing * maps.number, self.nodes)
        is_whole = (self.numbers > _WHOLE * usual).T
        self.upright.crossing *= ~(is_whole[:-1] & is_whole[1:])
        self.upright.is_crossed &= self.upright.crossing > 0


def _trimmed(
    dividers: Dividers, across: _Sides, is_written: Mask, are_rows: bool, is_ruled: bool
) -> Dividers:
    """Without the first and last rows that the other dividers do not run through, as they do not
    through a title, a margin or the prose beside a table."""
    if not len(across.chances):
        return dividers
    support = across.chances.mean(axis=0)
    is_prose = (across.is_crossed.mean(axis=0) > _CUT_THROUGH) & (not are_rows)
    needed = np.where(is_written.any(axis=1) & ~is_prose, _SOME_SUPPORT, _CLEAR)
    is_beyond_the_lines = is_ruled & (across.is_absent.mean(axis=0) >= _NEARLY_ALL)
    kept = np.flatnonzero((support > needed) & ~is_beyond_the_lines)
    return dividers._replace(
        paths=dividers.paths[kept[0] : kept[-1] + 2] if len(kept) else dividers.paths[:1]
    )


def _unclear(sides: _Sides, joined: Mask) -> Mask:
    """The cells on both sides of a divider that is absent, and those that one may run through."""
    is_weak = sides.is_absent & ~joined
    return sides.may_be_two | np.pad(is_weak, ((1, 0), (0, 0))) | np.pad(is_weak, ((0, 1), (0, 0)))


def grid_of(patch: Patch) -> Grid | None:
    """None if it has no cells, or hardly any clear ones, as in the weave of a cloth."""
    maps = straightened(_cut_out(patch))
    rows, columns = find_dividers(maps, True), find_dividers(maps.transposed(), False)
    if min(len(rows.paths), len(columns.paths)) < 2:
        return None
    check_cell_count((len(rows.paths) - 1) * (len(columns.paths) - 1))
    cells = _Cells(maps, rows, columns)
    rows = _trimmed(rows, cells.upright, cells.is_written, True, columns.is_ruled)
    columns = _trimmed(columns, cells.level, cells.is_written.T, False, rows.is_ruled)
    if min(len(rows.paths), len(columns.paths)) < 2:
        return None
    cells = _Cells(maps, rows, columns)

    below = _joined(cells.level, cells.is_written)
    beside = _joined(cells.upright, cells.is_written.T)
    is_unclear = _unclear(cells.level, below) | _unclear(cells.upright, beside).T
    is_slight = is_unclear.shape[1] == 1 or is_unclear.size < _FEWEST_CELLS
    is_words = 2 * cells.numbers.sum() <= cells.writing.sum()
    if is_unclear.mean() > _MOST_UNCLEAR or (is_slight and is_words):
        return None
    struck = _cell_sums(maps.writing * maps.struck, cells.nodes) / cells.writing.clip(_WRITTEN)
    is_struck = struck > _STRUCK
    doubts = {
        (row, column): reasons.STRUCK_THROUGH if is_struck[row, column] else reasons.UNCLEAR_LINE
        for row, column in np.argwhere(is_unclear | is_struck).tolist()
    }
    places = np.stack([_sampled(each, cells.nodes) for each in (maps.x, maps.y)], axis=2)
    merged = _merged(below, beside.T)
    return Grid(patch.maps.in_picture(places), _UNIT * patch.size, merged, doubts)
