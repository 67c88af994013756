"""What a glance at a table's cells shows, before any is read.

`nodes` are a lattice's, and `grey` and `dark` are of the overhead view that they lie in."""

from itertools import pairwise

import numpy as np

from lstmcli.layout.grid import Grid
from lstmcli.layout.rules.perspective import UNIT
from lstmcli.page.filters import Array, quantile

_INSET = 5  # pixels from a cell's rules
_WRITTEN = 0.2  # of the paper's brightness
_SMALL, _USUAL = 0.27 * UNIT, 0.45 * UNIT  # heights of writing
_CLOSEST = 0.3  # the least scale, which bounds the work
# Squared paper is many squares of one size, most of them empty.
_FEWEST_SQUARES = 300
_UNEVEN, _MOSTLY = 0.2, 0.7  # of a square's side, and of the rows and columns
_WIDEST = 2.3  # squares, as where a line was missed; a column for names is wider
_MOST_FILLED = 0.4
_RULE = 3  # pixels, from the middle of one to clear of it
_SHADED = 0.85  # of the paper's brightness
_BAND_HEIGHTS = (0.6, 3)  # usual rows


def writing_heights(nodes: Array, dark: Array) -> Array:
    """For each cell, how many of its rows of pixels have something dark in them."""
    quads, is_dark = Grid(nodes, 0).quads, dark > _WRITTEN
    xs, ys = np.sort(quads[..., 0]), np.sort(quads[..., 1])
    inner = np.stack(
        [xs[:, 1] + _INSET, ys[:, 1] + _INSET, xs[:, 2] - _INSET, ys[:, 2] - _INSET], 1
    )
    boxes = inner.astype(int).clip(0).tolist()
    return np.array([is_dark[t:b, left:right].any(axis=1).sum() for left, t, right, b in boxes])


def writing_scale(heights: Array) -> float:
    """1, or less where the writing is too small to be found at the scale of its cells."""
    written = heights[heights > 1]
    usual = quantile(written, 0.75) if len(written) > 2 else _USUAL
    return max(_CLOSEST, usual / _USUAL) if usual < _SMALL else 1.0


def is_squared_paper(nodes: Array, heights: Array) -> bool:
    sides = np.concatenate(Grid(nodes, 0).sizes())
    sides /= quantile(sides, 0.5)
    return bool(
        len(heights) >= _FEWEST_SQUARES
        and sides.max() < _WIDEST
        and (np.abs(sides - 1) < _UNEVEN).mean() > _MOSTLY
        and (heights > _SMALL / 2).mean() < _MOST_FILLED
    )


def _above(nodes: Array, grey: Array, x: Array, rises: range) -> Array:
    """(rises, x): the grey so far above the table's first rule."""
    y = np.interp(x, *nodes[0].T) - np.array(rises)[:, None]
    rows, columns = y.astype(int).clip(0, len(grey) - 1), x.astype(int).clip(0, grey.shape[1] - 1)
    return np.asarray(grey[rows, columns])


def heading_height(nodes: Array, grey: Array) -> int:
    """That of a band of solid colour on top of the table, or 0. Such a heading shows no rules.
    Unlike a shadow it stops at the table's sides, and unlike a title it names most columns."""
    row, xs = round(quantile(Grid(nodes, 0).sizes()[0], 0.5)), nodes[0, :, 0]
    x = np.linspace(xs[0], xs[-1], 42)[1:-1]
    paper = np.sort(_above(nodes, grey, x, range(-row, 0)), axis=0)[row * 3 // 4]
    levels = _above(nodes, grey, x, range(_RULE, _BAND_HEIGHTS[1] * row))
    height = _RULE + int(((levels < _SHADED * paper).mean(axis=1) > 0.5).argmin())
    if height < _BAND_HEIGHTS[0] * row:
        return 0
    within, named = range(_RULE, height - 1), 0
    beside = _above(nodes, grey, xs[[0, -1]] + [-_INSET, _INSET], within).mean(axis=0)
    if (beside < _SHADED * paper[[0, -1]]).any():
        return 0
    for left, right in pairwise(xs):
        cell = _above(nodes, grey, np.arange(left + _RULE, right - _RULE), within).astype(float)
        named += (
            cell.size and (np.abs(cell / (quantile(cell, 0.5) + 1) - 1) > _WRITTEN).mean() > 0.01
        )
    return height if named > _MOSTLY * (len(xs) - 1) else 0
