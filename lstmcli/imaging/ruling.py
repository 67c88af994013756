"""The printed lines of ruled and squared paper.

A line is whatever keeps its strength across the page, along a path that may tilt and bend.
Where a stretch of it is much stronger than that, a pen has gone over it, and the stretch stays."""

import itertools
from typing import NamedTuple

import numpy as np

from lstmcli.imaging.filters import Array, flip, open_down, spread_down
from lstmcli.network.activations import Floats

_STRIP = 5  # columns; a line may move one row from strip to strip, which is 11 degrees
# What a line must cover, as shares of the width. A lone line crosses the whole image; many
# together may stop at a margin, or at the sheet's edges.
_SPANS = np.array([(0.03, 0.97), (0.05, 0.55), (0.45, 0.95), (0.18, 0.82)])
_MANY = 4
_FAINTEST = 5  # of 255
_GAIN = 1.25  # taking a little too much beats leaving a trace


def _lasting(strength: Array) -> Array:
    """From (rows, strips) to (spans, rows, strips): the most that a path through each cell
    keeps over each of the spans."""
    rows, strips = strength.shape
    starts, stops = np.rint(_SPANS.T * (strips - 1)).astype(int)
    # Rightwards from each start and leftwards from each stop, side by side in one array.
    kept = np.zeros((strips, 2, len(_SPANS), rows + 2), np.uint8)
    kept[:, 0, :, 1:-1], kept[:, 1, :, 1:-1] = strength.T[:, None], strength.T[::-1, None]
    for span, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        kept[:start, 0, span, 1:-1] = kept[: strips - 1 - stop, 1, span, 1:-1] = 255
    for before, now in itertools.pairwise(kept.reshape(strips, -1)):
        reached = np.maximum(before[:-2], before[2:])
        np.minimum(now[1:-1], np.maximum(reached, before[1:-1], out=reached), out=now[1:-1])
    lasting: Array = np.minimum(kept[:, 0], kept[::-1, 1])[..., 1:-1].transpose(1, 2, 0)
    return lasting


def _count_lines(lasting: Array) -> int:
    middle = lasting[:, lasting.shape[1] // 2] > max(_FAINTEST, 0.25 * lasting.max())
    return int((middle[1:] > middle[:-1]).sum())


def _may_have_lines(levels: Array) -> bool:
    """A quick test that spares plain paper the search: every column of a span has some ink."""
    peaks = spread_down(levels.max(axis=0), 1 + levels.shape[1] // 32)
    spans = (_SPANS * len(peaks)).astype(int).tolist()
    return bool(max(peaks[start:stop].min() for start, stop in spans) > 0.25 * peaks.max())


class _Lines(NamedTuple):
    """Level lines. Upright ones are the level lines of the flipped image."""

    ink: Floats  # (rows, columns): everything thin and level, from 0 to 255
    excess: Floats  # (rows, strips): its strength here, over the strength that lasts
    strip_of: Array  # (columns,)
    are_many: bool
    strongest: float

    def taken(self, slack: float) -> Floats:
        """Up to `slack` times a line's lasting strength is all line; more is mostly pen."""
        share = np.maximum(1 + (slack - self.excess) * 2, 0.6 / (self.excess + 0.01)).clip(0, 1)
        taken: Floats = self.ink * (share * (_GAIN / 255)).take(self.strip_of, axis=1)
        return taken


def _level_lines(levels: Array) -> _Lines | None:
    if not _may_have_lines(levels):
        return None
    height, width = levels.shape
    strips = max(min(12, width // 2), width // _STRIP)
    strip_of = np.arange(width) * strips // width
    ridges = levels - open_down(levels, max(3, min(height // 36, 12)), outside=0)  # thin things
    starts = np.searchsorted(strip_of, np.arange(strips + 1))
    sums = np.add.reduceat(ridges, starts[:-1], axis=1, dtype=np.float32)
    profile = sums / (starts[1:] - starts[:-1]).astype(np.float32)  # (rows, strips)

    # Over three rows, so that a line is as strong between two rows as on one.
    strength = profile.copy()
    strength[1:-1] = (profile[:-2] + 1.3 * profile[1:-1] + profile[2:]) / 3.3
    bridged = strength.astype(np.uint8)
    if strips >= 24:
        bridged = ~open_down(~bridged.T, 1).T  # over the gaps of a dotted line
    # A line may go on unseen under anything broad and dark.
    middles = (starts[:-1] + starts[1:]) // 2 + np.array([[-1], [0], [1]])
    broad = (levels - ridges).take(middles, axis=1, mode="clip").min(axis=1)
    bridged = np.maximum(bridged, broad * (broad > 0.5 * levels.max()))
    across, from_left, from_right, inner = _lasting(bridged)
    lasting = across
    for shorter in np.maximum(from_left, from_right), inner:
        # A long stroke covers these spans too, so they count only if they add many lines.
        with_shorter = np.maximum(lasting, shorter)
        if _count_lines(with_shorter) >= _MANY and lasting.sum() < 0.8 * with_shorter.sum():
            lasting = with_shorter
    if lasting.max() <= max(_FAINTEST, 0.06 * levels.max()):
        return None
    solid = flip(open_down(flip(ridges), 2))  # follows a tilted line more closely than a strip
    excess = spread_down(strength, 1) / (spread_down(lasting, 1) + np.float32(0.01))
    ink = np.maximum(solid, profile.take(strip_of, axis=1))
    return _Lines(ink, excess, strip_of, _count_lines(lasting) >= _MANY, lasting.max() / 255)


class Ruling(NamedTuple):
    ink: Floats
    level: _Lines | None
    upright: _Lines | None

    @classmethod
    def find(cls, ink: Floats) -> "Ruling | None":
        levels = (ink * 255).astype(np.uint8)
        level, upright = _level_lines(levels), _level_lines(flip(levels))
        return cls(ink, level, upright) if level or upright else None

    @property
    def has_many_lines(self) -> bool:
        return any(lines and lines.are_many for lines in (self.level, self.upright))

    @property
    def strength(self) -> float:
        return max(lines.strongest for lines in (self.level, self.upright) if lines)

    def removed(self, slack: float) -> Floats:
        ink = self.ink - self.level.taken(slack) if self.level else self.ink
        return ink - self.upright.taken(slack).T if self.upright else ink
