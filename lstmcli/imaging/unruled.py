"""A grid for a page with no ruled table: a row for each line of writing, and a column wherever
the entries line up."""

import math

import numpy as np

from lstmcli.imaging.filters import Array, components, quantile
from lstmcli.imaging.ink import find_ink
from lstmcli.imaging.mesh import Grid, Span, check_cell_count
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pictures import Picture

_AREAS = (30_000, 300_000, 1_500_000)  # pixels that the ink finder sees: least, first and most
_HEIGHTS = (9, 16, 40)  # pixels of writing in its view: least, best and most
_INK, _SURE_INK = 0.4, 0.75  # chances that a pixel is writing
_SLANTS = np.radians(sorted(np.arange(-20, 20.1, 0.5), key=abs))
# Lengths are in heights of the page's usual writing.
_CHARACTER = (0.45, 3.0)  # a piece that is lower is a dot or a dash, and a higher one a drawing
_NEXT_ROW = 0.6  # between the middles of pieces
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
    writing = find_ink(picture, Box(0, 0, *picture.size), ink, area).writing
    rows, columns, labels, boxes = components(writing > _INK)
    is_sure = np.bincount(labels, writing[rows, columns] > _SURE_INK, len(boxes)) >= 3
    scale = np.array(writing.shape[::-1]) / picture.size
    return boxes[is_sure] / np.tile(scale, 2), float(scale[1])


def _find_pieces(picture: Picture, ink: str) -> Array:
    boxes, scale = _pieces(picture, ink, _AREAS[1])
    height = _usual_height(boxes) * scale if len(boxes) else 1
    if _HEIGHTS[0] <= height <= _HEIGHTS[2] or (height < _HEIGHTS[0] and scale > 0.9):
        return boxes
    area = math.prod(picture.size) * (scale * _HEIGHTS[1] / height) ** 2
    return _pieces(picture, ink, int(np.clip(area, _AREAS[0], _AREAS[2])))[0]


def _turn(angle: float) -> Array:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _slant(middles: Array, height: float) -> float:
    """The angle at which the pieces gather into the fewest, fullest lines."""

    def gathering(angle: float) -> float:
        y = (middles @ _turn(angle))[:, 1] / height * 8
        counts = np.convolve(np.bincount((y - y.min()).astype(int)), np.hanning(9))
        return float(counts @ counts) * (1 - 0.2 * abs(angle))

    return float(max(_SLANTS, key=gathering))


def _entries(boxes: Array, gap: float) -> list[list[float]]:
    """The left and right of each run of pieces in one line."""
    entries: list[list[float]] = []
    for left, right in sorted(boxes[:, ::2].tolist()):
        if entries and left - entries[-1][1] < gap:
            entries[-1][1] = max(entries[-1][1], right)
        else:
            entries.append([left, right])
    return entries


def _gutters(lines: list[list[list[float]]], height: float) -> list[float]:
    """The places between columns: where few lines have writing, with more on either side."""
    first = min(line[0][0] for line in lines)
    step = height / 8
    cover = np.zeros(int((max(line[-1][1] for line in lines) - first) / step) + 2, int)
    for left, right in (entry for line in lines for entry in line):
        cover[int((left - first) / step) : int((right - first) / step) + 1] += 1
    gutters = []
    is_open = cover <= int(_SPANNING * cover.max())
    for start, _, stop, _ in components(is_open[None]).boxes.tolist():
        # Within it, a column that few lines fill still has a gutter on each side.
        is_lowest = cover[start:stop] == cover[start:stop].min()
        for left, _, right, _ in (components(is_lowest[None]).boxes + start).tolist():
            at = first + (left + right) / 2 * step
            divides = sum(line[0][1] < at < line[-1][0] for line in lines)
            is_inner = left > 0 and right < len(cover)
            if is_inner and (right - left) * step >= _GUTTER * height and divides > cover[left]:
                gutters.append(at)
    return gutters


def grid_of_writing(picture: Picture, ink: str) -> Grid | None:
    """None if the page has no writing."""
    boxes = _find_pieces(picture, ink)
    if not len(boxes):
        return None
    check_cell_count(len(boxes) // 4)
    height, sizes = _usual_height(boxes), boxes[:, 2:] - boxes[:, :2]
    is_character = (_CHARACTER[0] * height < sizes[:, 1]) & (sizes[:, 1] < _CHARACTER[1] * height)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    turn = _turn(_slant(middles[is_character], height))
    middles = middles @ turn
    boxes = np.hstack([middles - sizes / 2, middles + sizes / 2])

    ys = np.sort(middles[is_character, 1])
    rows = np.split(ys, np.flatnonzero(np.diff(ys) > _NEXT_ROW * height) + 1)
    levels = np.array([quantile(row, 0.5) for row in rows])
    between = (levels[1:] + levels[:-1]) / 2
    row_of = np.searchsorted(between, middles[:, 1])
    is_near = is_character | (np.abs(middles[:, 1] - levels[row_of]) < height)
    lines = []
    for row in range(len(levels)):
        own = boxes[is_character & (row_of == row), ::2]
        entries = _entries(boxes[is_near & (row_of == row)], _NEXT_ENTRY * height)
        lines.append([e for e in entries if ((e[0] <= own[:, 0]) & (own[:, 1] <= e[1])).any()])
    gutters = _gutters(lines, height)
    check_cell_count(len(lines) * (len(gutters) + 1))

    merged: list[Span] = []
    for row, line in enumerate(lines):
        for first, last in np.searchsorted(gutters, line).tolist():
            if merged and merged[-1].row == row and first < merged[-1].column + merged[-1].columns:
                first = merged.pop().column
            if last > first:
                merged.append(Span(row, first, 1, last - first + 1))
    border, characters = _BORDER * height, boxes[is_character]
    xs = [min(line[0][0] for line in lines) - border, *gutters]
    xs.append(max(line[-1][1] for line in lines) + border)
    edges = [characters[:, 1].min() - border, *between, characters[:, 3].max() + border]
    nodes = np.stack(np.meshgrid(xs, edges), axis=2) @ turn.T
    return Grid(nodes, _CELL * height, tuple(merged), is_ruled=False)
