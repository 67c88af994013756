"""The printed lines of ruled and squared paper.

A line is whatever keeps its strength across the page, along a path that may tilt and bend. Only
that strength is taken away, so a pen stroke that lies on a line is left behind."""

import itertools
import math

import numpy as np

from lstmcli.activations import Floats
from lstmcli.imaging.filters import Array, open_down, spread_down

_STRIP = 8  # columns; a line may move one row from strip to strip, which is 7 degrees


def _lasting(profile: Array, length: int) -> Array:
    """For (rows, strips): the most that any path of `length` strips through each cell keeps."""
    rows, strips = profile.shape
    # Both directions at once, each with a border of zeros, as one flat array for speed.
    both = np.zeros((2, strips + 1, rows + 2), profile.dtype)
    both[0, 1:, 1:-1], both[1, 1:, 1:-1] = profile.T, profile.T[::-1]
    flat, back = both.ravel(), rows + 2
    kept = np.zeros((length, flat.size), profile.dtype)  # [n]: paths of n + 1 strips ending here
    kept[0] = flat
    for before, now in itertools.pairwise(kept):
        reached = np.maximum(before[: -back - 1], before[1:-back])
        np.maximum(reached, before[2 : 1 - back], out=reached)
        np.minimum(reached, flat[back + 1 :], out=now[back + 1 :])
    paths = kept.reshape(length, *both.shape)
    through: Array = np.minimum(paths[:, 0, 1:], paths[::-1, 1, :0:-1]).max(axis=0)
    return through[:, 1:-1].T


def level_lines(ink: Floats, shortest: float, slack: float) -> Floats:
    """The ink that level lines account for. They run over at least `shortest` of the width."""
    height, width = ink.shape
    strips = max(8, width // _STRIP)
    strip_of = np.arange(width) * strips // width
    averaging = strip_of[:, None] == np.arange(strips)
    profile = ink @ (averaging / averaging.sum(axis=0)).astype(np.float32)  # (height, strips)
    profile -= open_down(profile, max(3, height // 40))  # lines are thin

    # A line that straddles two rows is as strong as one that does not.
    smooth = profile.copy()
    smooth[1:-1] = (profile[:-2] + 2 * profile[1:-1] + profile[2:]) / 4
    levels = (smooth * 255).clip(0, 255).astype(np.uint8)
    if strips >= 16:
        levels = ~open_down(~levels.T, 1).T  # bridge short gaps
    lasting = _lasting(levels, math.ceil(shortest * strips)).astype(np.float32) / 255
    lines: Floats = np.minimum(profile * 1.15, slack * spread_down(lasting, 1))[:, strip_of]
    return lines


def without_ruling(ink: Floats, shortest: float = 0.9, slack: float = 1.8) -> Floats:
    level = level_lines(ink, shortest, slack)
    upright = level_lines(ink.T, shortest, slack).T
    return ink - level - upright
