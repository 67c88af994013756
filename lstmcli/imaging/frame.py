"""The box that a form prints around a digit.

A side is a long, thin, straight line with no free end: each end meets another side or leaves
the image. A pen stroke, however straight, ends somewhere in the open."""

from typing import NamedTuple

import numpy as np

from lstmcli.imaging.filters import Array, Mask, flip, quantile, spread_down
from lstmcli.network.activations import Floats

_SLOPES = np.linspace(-0.075, 0.075, 19)  # about 4 degrees either way
_SHORTEST = 0.4  # of the image's width or height; half of that at its rim
_RIM = 0.05  # of the image; its edge may cut off a side here anywhere


class _Side(NamedTuple):
    """A level line. Upright ones are level lines of the transposed image."""

    rows: Array  # (thickness + 4, length): the line, its blur, and a clean row above and below
    columns: Array  # (length,)
    at_rim: bool


def _runs(flags: Mask) -> Array:
    """(runs, 2): where each run of true values starts and stops."""
    padded = np.concatenate([[False], flags, [False]])
    changes: Array = (padded[1:] != padded[:-1]).nonzero()[0]
    return changes.reshape(-1, 2)


def _may_have_sides(mask: Mask, rim_only: bool) -> bool:
    """A quick test that spares most images the search."""
    height, width = mask.shape
    rim = 1 + int(_RIM * height)
    covered = spread_down(mask, 1 + width // 80).view(np.uint8).sum(axis=1, dtype=np.uint32)
    at_rim = max(covered[:rim].max(), covered[-rim:].max())
    longest = 2 * at_rim if rim_only else max(covered.max(), 2 * at_rim)
    return bool(longest >= max(20, 0.9 * _SHORTEST * width))


def _best_drift(mask: Mask) -> tuple[Array, Array]:
    """The row offset of each column at which ink lines up best, and the ink in each such row."""
    height, width = mask.shape
    y, x = np.divmod(mask.ravel().nonzero()[0], width)
    step = 1 + len(x) // 1000
    margin = int(_SLOPES[-1] * width) + 2
    span = height + 2 * margin
    drifts = np.rint(_SLOPES[:, None] * (np.arange(width) - width / 2)).astype(np.intp) - margin
    votes = y[::step] - drifts[:, x[::step]] + span * np.arange(len(_SLOPES))[:, None]
    tallies = np.bincount(votes.ravel(), minlength=span * len(_SLOPES)).reshape(-1, span)
    drift = drifts[(tallies * tallies * tallies).sum(axis=1).argmax()]
    return drift, np.bincount(y - drift[x], minlength=span)


def _sides(mask: Mask, rim_only: bool) -> list[_Side]:
    if not _may_have_sides(mask, rim_only):
        return []
    height, width = mask.shape
    drift, counts = _best_drift(mask)
    bands = _runs(counts > _SHORTEST / 2 * width)
    sides = []
    for first, last in bands[[0, -1]] if rim_only and len(bands) > 2 else bands:
        strong = first + (counts[first:last] > 0.6 * counts[first:last].max()).nonzero()[0]
        first, last = strong[0], strong[-1] + 1
        rows = (np.arange(first - 2, last + 2)[:, None] + drift).clip(0, height - 1)
        covered = mask[rows[1:-1], np.arange(width)].any(axis=0)
        runs = _runs(spread_down(covered, 1 + width // 100))  # across small breaks
        start, stop = runs[(runs[:, 1] - runs[:, 0]).argmax()]
        start, stop = start + covered[start:stop].nonzero()[0][[0, -1]] + [0, 1]
        rows = rows[:, start:stop]
        off_centre = abs(rows.mean() / (height - 1) - 0.5)
        at_rim = off_centre > 0.5 - _RIM
        is_long = stop - start >= max(20, _SHORTEST * width / (1 + at_rim))
        is_thin = last - first <= min((stop - start) / 7, max(4, 0.09 * min(height, width)))
        is_solid = covered[start:stop].mean() > 0.95
        if is_long and is_thin and (at_rim or (is_solid and off_centre > 0.15 and not rim_only)):
            sides.append(_Side(rows, np.arange(start, stop), at_rim))
    return sides


def _is_anchored(side: _Side, across: list[_Side], shape: tuple[int, ...]) -> bool:
    def is_held(row: float, column: int) -> bool:
        if min(row, column, shape[0] - 1 - row, shape[1] - 1 - column) <= 2 + _RIM * min(shape):
            return True
        return any(
            np.hypot(other.columns - row, other.rows.mean(axis=0) - column).min()
            <= 0.015 * max(shape) + len(other.rows) / 2
            for other in across
        )

    return side.at_rim or all(
        is_held(side.rows[:, end].mean(), side.columns[end]) for end in (0, -1)
    )


def _erase(ink: Floats, side: _Side) -> None:
    """Keep what crosses the line, and what is darker than it."""
    band = ink[side.rows, side.columns]
    strength = quantile(band.max(axis=0), 0.4)
    crossing = np.minimum(band[0], band[-1])
    crossing[crossing < 0.5 * strength] = 0
    kept = np.maximum(band - 1.25 * strength, np.minimum(band, crossing))
    ink[side.rows[1:-1], side.columns] = kept[1:-1]


def without_frame(ink: Floats, rim_only: bool) -> Floats:
    """`ink` itself if there is no box. On ruled paper any stroke between two lines looks like a
    side, so there it is `rim_only`."""
    paper = quantile(ink[::4, ::4], 0.4)
    mask = ink > paper + max(0.07, 0.22 * (float(ink.max()) - paper))
    level, upright = _sides(mask, rim_only), _sides(flip(mask), rim_only)
    for _ in range(3):  # dropping one side may free the ends of others
        level = [side for side in level if _is_anchored(side, upright, ink.shape)]
        upright = [side for side in upright if _is_anchored(side, level, ink.T.shape)]
    if not level and not upright:
        return ink
    cleared = ink.copy()
    for view, sides in (cleared, level), (cleared.T, upright):
        for side in sides:
            _erase(view, side)
    return cleared
