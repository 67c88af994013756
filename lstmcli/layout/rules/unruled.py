"""A grid for a page with no ruled table: a row for each line of writing, and a column wherever
the entries line up."""

import math
from dataclasses import replace

import numpy as np

from lstmcli.layout.grid import Grid, check_cell_count
from lstmcli.layout.regions import Span
from lstmcli.page.filters import Array, close, components, quantile
from lstmcli.page.geometry import Box
from lstmcli.page.ink import AREA, find_ink
from lstmcli.page.picture import Picture

_AREAS = (AREA, 300_000, 1_500_000)  # pixels that the ink finder sees: least, first and most
_HEIGHTS = (9, 16, 40)  # pixels of writing in its view: least, best and most
_INK, _SURE_INK = 0.4, 0.75  # chances that a pixel is writing
_STRAY = (0.5, 0.88)  # of the usual piece's contrast and chance; below both is the grain of a desk
_SLANTS = np.radians(sorted(np.arange(-20, 20.1, 0.5), key=abs))
# Lengths are in heights of the page's usual writing.
_CHARACTER = (0.45, 3.0)  # a piece that is lower is a dot or a dash, and a higher one a drawing
_LEVEL = 0.6  # the middle of an entry's next piece is within this of its own
_NEXT_ROW = 0.8  # entries of one column whose middles lie further apart are in different rows
_NEXT_ENTRY = 1.1  # a wider gap in a line divides two entries
_GUTTER = 0.4  # the narrowest gap between columns
_BORDER = 0.6  # around all the writing
_CELL = 1.8  # the height of a ruled cell with writing of this size
_SPANNING = 0.2  # of the rows may run across a gutter, as a title does


def _usual_height(boxes: Array) -> float:
    """Weighted by height, so that specks have little say."""
    heights = np.sort(boxes[:, 3] - boxes[:, 1])
    return float(heights[np.searchsorted(heights.cumsum(), heights.sum() / 2)])


def _pieces(picture: Picture, ink: str, area: int) -> tuple[Array, float]:
    """The boxes (pieces, 4) of the page's ink, and the scale at which it was found."""
    writing, colours, *_ = find_ink(picture, Box(0, 0, *picture.size), ink, area)
    rows, columns, labels, boxes = components(writing > _INK)
    is_sure = np.bincount(labels, writing[rows, columns] > _SURE_INK, len(boxes)) >= 3
    if is_sure.any():
        grey = colours.mean(axis=2)
        contrast = np.maximum(close(grey, 3) - grey, close(-grey, 3) + grey)
        is_stray = is_sure.copy()
        for values, share in zip((contrast, writing), _STRAY, strict=True):
            means = np.bincount(labels, values[rows, columns]) / np.bincount(labels)
            is_stray &= means < share * quantile(means[is_sure], 0.6)
        is_sure &= ~is_stray
    scale = np.array(writing.shape[::-1]) / picture.size
    return boxes[is_sure] / np.tile(scale, 2), float(scale[1])


def _find_pieces(picture: Picture, ink: str, order: list[int]) -> Array:
    """Their boxes, with the edges in that `order`."""
    boxes, scale = _pieces(picture, ink, _AREAS[1])
    height = _usual_height(boxes[:, order]) * scale if len(boxes) else 1
    if _HEIGHTS[0] <= height <= _HEIGHTS[2] or (height < _HEIGHTS[0] and scale > 0.9):
        return boxes[:, order]
    area = math.prod(picture.size) * (scale * _HEIGHTS[1] / height) ** 2
    return _pieces(picture, ink, int(np.clip(area, _AREAS[0], _AREAS[2])))[0][:, order]


def _turn(angle: float) -> Array:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _slant(middles: Array, height: float) -> float:
    """The angle at which the pieces gather into the fewest, fullest lines."""

    def gathering(angle: float) -> float:
        y = (middles @ _turn(angle))[:, 1] / height * 8
        counts = np.convolve(np.bincount((y - y.min()).astype(int)), np.hanning(9))
        return float(counts @ counts) * (1 - 0.2 * abs(angle))

    return float(max(_SLANTS, key=gathering))


def _entries(boxes: Array, height: float) -> Array:
    """The boxes of the words and numbers: runs of pieces that stand level with each other. Dots
    and dashes join a run, but make none."""
    heights = boxes[:, 3] - boxes[:, 1]
    entries, count = np.empty((len(boxes), 4)), 0
    level, has_character = np.empty(len(boxes)), np.zeros(len(boxes), bool)
    for n in np.argsort(boxes[:, 0]):
        (left, top, right, bottom), is_character = boxes[n], heights[n] > _CHARACTER[0] * height
        off = np.abs(level[:count] - (top + bottom) / 2) / height
        off[left - entries[:count, 2] > _NEXT_ENTRY * height] = np.inf
        if count and off.min() < (_LEVEL if is_character else 1):
            own = int(off.argmin())
            entries[own, 2] = max(entries[own, 2], right)
            if is_character:
                entries[own, 1::2] = min(entries[own, 1], top), max(entries[own, 3], bottom)
                level[own], has_character[own] = entries[own, 1::2].mean(), True
        else:
            entries[count], level[count] = boxes[n], (top + bottom) / 2
            has_character[count] = is_character
            count += 1
    return np.asarray(entries[has_character])


def _gutters(entries: Array, height: float) -> list[float]:
    """The places between columns: where few lines have writing, with more on either side."""
    first, step = entries[:, 0].min(), height / 8
    cover = np.zeros(int((entries[:, 2].max() - first) / step) + 2, int)
    for left, right in ((entries[:, ::2] - first) / step).astype(int):
        cover[left : right + 1] += 1
    gutters, levels = [], entries[:, 1::2].mean(axis=1)
    is_open = cover <= int(_SPANNING * cover.max())
    for start, _, stop, _ in components(is_open[None]).boxes.tolist():
        # Within it, a column that few lines fill still has a gutter on each side.
        is_lowest = cover[start:stop] == cover[start:stop].min()
        for left, _, right, _ in (components(is_lowest[None]).boxes + start).tolist():
            if left > 0 and right < len(cover) and (right - left) * step >= _GUTTER * height:
                at = first + (left + right) / 2 * step
                apart = levels[entries[:, 2] < at, None] - levels[entries[:, 0] > at]
                if (np.abs(apart) < height).any(axis=1).sum() > cover[left]:
                    gutters.append(at)
    return gutters


def _lines(levels: Array, height: float) -> Array:
    """The lines of one column, from the levels of its entries."""
    lines, left = [], [np.sort(levels)] if len(levels) else []
    while left:
        line = left.pop()
        if line[-1] - line[0] > _NEXT_ROW * height:
            left += np.split(line, [np.diff(line).argmax() + 1])
        else:
            lines.append(line.mean())
    return np.sort(lines)


def _rows(columns: list[Array], height: float) -> tuple[Array, str | None]:
    """(rows, columns): the level of each row in each column, and any doubt about it. Rows are
    followed from left to right, so they may bend."""
    steps = np.concatenate([np.diff(lines) for lines in columns])
    reach = min(quantile(steps, 0.35) / 2, 2 * height) if len(steps) else height
    rows, strays = np.repeat(columns[0][:, None], len(columns), axis=1), []
    for column, lines in enumerate(columns[1:], 1):
        if not len(lines):
            continue
        expected = (rows[:, column - 1] + rows[:, max(0, column - 2)]) / 2
        off = lines[:, None] - expected  # (lines, rows)
        nearest = np.abs(off).argmin(axis=1)
        own = off[range(len(lines)), nearest]
        shift = np.median([0, *own[np.abs(own) < reach]])
        distances = np.abs(off - shift)
        nearest = distances.argmin(axis=1)
        is_matched = distances.argmin(axis=0)[nearest] == range(len(lines))
        is_matched &= distances.min(axis=1) < 1.2 * reach
        rows[:, column:] = expected[:, None] + shift
        rows[nearest[is_matched], column:] = lines[is_matched, None]
        for level in lines[~is_matched]:
            if np.abs(rows[:, column] - level).min() < 1.4 * reach:
                strays.append(column)
            rows = np.vstack([rows, np.full(len(columns), level)])
    doubt = f"column {strays[0] + 1} has writing between the rows" if strays else None
    return np.sort(rows, axis=0), doubt


def _merged(entries: Array, gutters: list[float], rows: Array) -> tuple[Span, ...]:
    """Where writing runs across a gutter."""
    spans: list[Span] = []
    firsts, lasts = np.searchsorted(gutters, entries[:, ::2]).T
    levels = np.abs(rows[:, firsts] - entries[:, 1::2].mean(axis=1)).argmin(axis=0)
    for row, first, last in sorted(np.stack([levels, firsts, lasts], 1)[firsts < lasts].tolist()):
        if spans and spans[-1].row == row and first < spans[-1].column + spans[-1].columns:
            before = spans.pop()
            first, last = before.column, max(last, before.column + before.columns - 1)
        spans.append(Span(row, first, 1, last - first + 1))
    return tuple(spans)


def _grid_of(boxes: Array) -> Grid:
    height = _usual_height(boxes)
    boxes = boxes[boxes[:, 3] - boxes[:, 1] < _CHARACTER[1] * height]
    middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    turn = _turn(_slant(middles[sizes[:, 1] > _CHARACTER[0] * height], height))
    middles = middles @ turn
    entries = _entries(np.hstack([middles - sizes / 2, middles + sizes / 2]), height)
    gutters = _gutters(entries, height)
    column_of, levels = np.searchsorted(gutters, entries[:, 0]), entries[:, 1::2].mean(axis=1)
    columns = [_lines(levels[column_of == n], height) for n in range(len(gutters) + 1)]
    rows, doubt = _rows(columns, height)
    check_cell_count(rows.size)

    border = _BORDER * height
    first, last = entries[:, :2].min(axis=0) - border, entries[:, 2:].max(axis=0) + border
    reach = (levels - entries[:, 1]).max() + border
    ys = np.vstack([rows[0] - reach, (rows[1:] + rows[:-1]) / 2, rows[-1] + reach])
    ys = np.pad(ys.clip(first[1], last[1]), ((0, 0), (1, 1)), "edge")
    ys = (ys[:, 1:] + ys[:, :-1]) / 2  # at the gutters, between the columns' own
    nodes = np.stack(np.broadcast_arrays([first[0], *gutters, last[0]], ys), axis=2) @ turn.T
    return Grid(nodes, _CELL * height, _merged(entries, gutters, rows), doubt, is_ruled=False)


def grid_of_writing(picture: Picture, ink: str, is_sideways: bool = False) -> Grid | None:
    """None if the page has no writing. With `is_sideways`, its lines run up or down the page."""
    boxes = _find_pieces(picture, ink, [1, 0, 3, 2] if is_sideways else [0, 1, 2, 3])
    if not len(boxes):
        return None
    check_cell_count(len(boxes) // 2)  # a cell's writing has about two pieces
    grid = _grid_of(boxes)
    if not is_sideways:
        return grid
    merged = tuple(Span(each.column, each.row, each.columns, each.rows) for each in grid.merged)
    return replace(grid, nodes=grid.nodes.swapaxes(0, 1)[..., ::-1], merged=merged)
