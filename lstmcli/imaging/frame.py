"""The box that a form prints around a digit.

A side is a long, thin, straight line with no free end: each end meets another side or leaves
the image. A pen stroke, however straight, ends somewhere in the open."""

from typing import NamedTuple

import numpy as np

from lstmcli.activations import Floats
from lstmcli.imaging.filters import Array, quantile, spread_down

_SLOPES = np.linspace(-0.075, 0.075, 19)  # about 4 degrees either way
_SHORTEST = 0.4  # of the image's width or height
_MOST_SIDES = 4  # in one direction; more than that is ruled paper


class _Side(NamedTuple):
    """A level line. Upright ones are level lines of the transposed image."""

    rows: Array  # (thickness + 2, length): the line, and one clean row above and below
    columns: Array  # (length,)

    def ends(self) -> Array:
        """(2, 2): row and column of each end."""
        return np.array([self.rows.mean(axis=0), self.columns])[:, [0, -1]].T


def _runs(flags: Array) -> Array:
    """(runs, 2): where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _sides(mask: Array) -> list[_Side]:
    height, width = mask.shape
    y, x = np.divmod(np.flatnonzero(mask), width)
    step = 1 + len(x) // 1500
    margin = int(_SLOPES[-1] * width) + 2
    span = height + 2 * margin
    drifts = np.rint(_SLOPES[:, None] * (np.arange(width) - width / 2)).astype(np.intp) - margin
    votes = y[::step] - drifts[:, x[::step]] + span * np.arange(len(_SLOPES))[:, None]
    tallies = np.bincount(votes.ravel(), minlength=span * len(_SLOPES)).reshape(-1, span)
    drift = drifts[(tallies.astype(np.float32) ** 3).sum(axis=1).argmax()]
    counts = np.bincount(y - drift[x], minlength=span)

    sides = []
    for first, last in _runs(counts > 0.6 * _SHORTEST * width).tolist():
        peak = counts[first:last].max()
        strong = first + np.flatnonzero(counts[first:last] > 0.6 * peak)
        first, last = strong[0], strong[-1] + 1
        if last - first > max(4, 0.09 * min(height, width)):
            continue
        rows = (np.arange(first - 2, last + 2)[:, None] + drift).clip(0, height - 1)
        covered = mask[rows[1:-1], np.arange(width)].any(axis=0)
        runs = _runs(spread_down(covered, 1 + width // 100))
        start, stop = runs[np.diff(runs).argmax()]
        start, last_covered = start + np.flatnonzero(covered[start:stop])[[0, -1]]
        stop = last_covered + 1
        if stop - start >= max(_SHORTEST * width, 9 * (last - first), 20):
            sides.append(_Side(rows[:, start:stop], np.arange(start, stop)))
    return sides


def _is_anchored(side: _Side, across: list[_Side], shape: tuple[int, ...]) -> bool:
    slack = 1 + 0.015 * max(shape)
    for row, column in side.ends():
        at_edge = min(row, column, shape[0] - 1 - row, shape[1] - 1 - column) <= 2
        at_corner = any(
            np.hypot(other.columns - row, other.rows.mean(axis=0) - column).min()
            <= slack + (len(other.rows) - 4) / 2
            for other in across
        )
        if not (at_edge or at_corner):
            return False
    return True


def _erase(ink: Floats, side: _Side) -> None:
    """Keep what crosses the line, and what is darker than it."""
    band = ink[side.rows, side.columns]
    strength = quantile(band.max(axis=0), 0.5)
    crossing = np.minimum(band[0], band[-1])
    is_crossed = (band[0] > 0.5 * strength) & (band[-1] > 0.5 * strength)
    kept = np.maximum(band - 1.25 * strength, np.minimum(band, crossing * is_crossed))
    ink[side.rows[1:-1], side.columns] = kept[1:-1]


def without_frame(ink: Floats) -> Floats:
    """`ink` itself if there is no box."""
    paper = quantile(ink[::2, ::2], 0.4)
    mask = ink > paper + max(0.07, 0.22 * (float(ink.max()) - paper))
    if not 0 < mask.mean() < 0.45:
        return ink
    level, upright = _sides(mask), _sides(mask.T)
    if max(len(level), len(upright)) > _MOST_SIDES:
        return ink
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
