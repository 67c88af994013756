"""Tracing the rules that run across an overhead view, through bends, breaks and writing.

The rules that run down it are traced in its transpose."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lstmcli.layout.rules.patches import DARK_LEVEL, darkness
from lstmcli.layout.rules.perspective import UNIT
from lstmcli.page.filters import Array, Mask, close, open_down, quantile, spread_down, transposed

# Lengths are in pixels of the view, where a cell's shorter side has UNIT of them.
_HALF_WIDTH = 4  # of the thickest rule
_ALONG = 5  # pixels of a rule are taken together
_LONGEST_BREAK = 8  # in a broken rule
_STRIP = 8  # a rule is followed in steps this long, and may rise or fall by a pixel in each
CLOSEST = 8  # lines nearer than this are one rule, drawn double
_SHORTEST = (0.7 * UNIT, 2.5 * UNIT)  # rule, in a table of one row and in a long one
_SMOOTHING = 5  # strips; a rule bends gently, unlike a chain of pen strokes
# A pixel is on a rule if it is darker than all of these.
_OF_USUAL_RULE = 0.22  # a table's fine rules are about a third as dark as its bold ones
_OF_BOLD_RULE = 0.55  # or this, to leave out the squares of the paper that a table is drawn on
_OF_NOISE = 2.5
_FAINTEST = 0.01  # of the paper's brightness
# A strip adds up to 0.5 to a path's score where it is dark, and takes 0.5 where it is not.
_BEND_COST = 0.12
_MEMORY = (
    0.89  # of its credit, at each strip: it can cross a cell's break, but not to the next rule
)
_LEAST_SCORE = 0.6


class Ruling(NamedTuple):
    """How a page's rules are drawn."""

    is_light: bool  # lighter than the page
    is_broken: bool  # dashed or worn
    is_over_squares: bool  # on squared paper, whose own lines are fainter


@dataclass(frozen=True)
class Rules:
    """Each array is (rules, width of the view). A rule is carried on past its ends, parallel to
    its neighbours, so that it meets every rule of the other direction."""

    y: Array
    is_line: Mask  # where a thin line of this direction is seen on it
    is_dark: Mask  # where a line of any direction is, as at a crossing
    darkness: Array  # of whatever lies on it

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Array | slice) -> Self:
        return type(self)(*(each[chosen] for each in vars(self).values()))


def _ridges(grey: Array) -> Array:
    """The darkness of thin level lines. Summing along them first calms noise, joins the dots of
    a dotted rule, and smears small print."""
    wider = np.pad(grey, ((0, 0), (_ALONG // 2, _ALONG // 2)), "edge").astype(np.int16)
    total: Array = np.add.reduce([wider[:, n : n + grey.shape[1]] for n in range(_ALONG)], 0, "i2")
    return darkness(total, -open_down(-total, _HALF_WIDTH), _ALONG * DARK_LEVEL)


def _threshold(ridge: Array, cells: Array, only_bold: bool) -> float:
    """From the top and bottom edges of the cells that are known."""
    (left, top), (right, bottom) = cells.min(axis=1).T, cells.max(axis=1).T
    x = np.tile((left + right) / 2, 2).astype(int).clip(0, ridge.shape[1] - 1)
    y = np.concatenate([top, bottom]).astype(int) + np.arange(-7, 8)[:, None]
    usual = quantile(ridge[y.clip(0, len(ridge) - 1), x].max(axis=0), 0.4)
    noise = quantile(ridge[y.min().clip(0) : y.max(), x.min() : x.max() + 1 : 3], 0.5)
    return max(
        (_OF_BOLD_RULE if only_bold else _OF_USUAL_RULE) * usual, _OF_NOISE * noise, _FAINTEST
    )


def _best_paths(gain: Array) -> tuple[Array, Array]:
    """For each (strip, y), the score of the best path that ends there, and its y in the strip
    before, which is -1 where it starts."""
    strips, height = gain.shape
    total, before = np.zeros((strips, height), np.float32), np.full((strips, height), -1)
    credit, rows = np.zeros(height + 2, np.float32), np.arange(height)
    for strip in range(strips):
        choices = np.stack([credit[:-2] - _BEND_COST, credit[1:-1], credit[2:] - _BEND_COST])
        best = choices.max(axis=0)
        source = np.where(best > 0, rows + choices.argmax(axis=0) - 1, -1)
        before[strip] = source
        total[strip] = gain[strip] + np.where(best > 0, total[strip - 1, source], 0)
        credit[1:-1] = best.clip(0) * _MEMORY + gain[strip]
    return total, before


def _paths(gain: Array, shortest: float) -> list[tuple[int, Array]]:
    """The best paths that keep clear of each other: each one's first strip, and its y in each."""
    total, before = _best_paths(gain)
    is_end = (total >= spread_down(spread_down(total, 1).T, 1).T) & (total > _LEAST_SCORE)
    ends = np.argwhere(is_end & (gain > 0))
    taken, paths = np.zeros(gain.shape, bool), []
    for strip, y in ends[np.argsort(-total[tuple(ends.T)], kind="stable")].tolist():
        backwards = []
        while y >= 0 and not taken[strip, y]:
            backwards.append(y)
            strip, y = strip - 1, before[strip, y]
        if len(backwards) * _STRIP < shortest:
            continue
        ys, strips = np.array(backwards[::-1]), strip + 1 + np.arange(len(backwards))
        scores = np.cumsum(gain[strips, ys][::-1])[::-1]  # from each strip to the end
        start = int(scores.argmax())
        if scores[start] > _LEAST_SCORE and (len(ys) - start) * _STRIP >= shortest:
            near = (ys[start:, None] + np.arange(1 - CLOSEST, CLOSEST)).clip(0, gain.shape[1] - 1)
            taken[strips[start:, None], near] = True
            paths.append((int(strips[start]), ys[start:]))
    return paths


def _carried_on(paths: list[tuple[int, Array]], strips: int) -> Array:
    """(rules, strips). A path that continues a longer one, after a break, becomes part of it."""
    rules, traced = np.zeros((len(paths), strips)), np.zeros((len(paths), strips), bool)
    count, every = 0, np.arange(strips)
    for first, ys in sorted(paths, key=lambda path: -len(path[1])):
        own = np.arange(first, first + len(ys))
        padded = np.pad(ys, _SMOOTHING // 2, "edge")
        ys = np.convolve(padded, np.full(_SMOOTHING, 1 / _SMOOTHING), "valid")
        distances = np.abs(rules[:count, own] - ys).mean(axis=1)
        if count and distances.min() < CLOSEST:
            same = distances.argmin()
            offsets = np.zeros(strips)
            offsets[own] = np.where(traced[same, own], 0, ys - rules[same, own])
            traced[same, own] = True
            rules[same] += np.interp(every, every[traced[same]], offsets[traced[same]])
            continue
        guide = rules[distances.argmin()] if count else np.zeros(strips)
        rules[count], traced[count, own] = guide + np.interp(every, own, ys - guide[own]), True
        count += 1
    return rules[:count]


def trace_rules(grey: Array, dark: Array, cells: Array, ruling: Ruling) -> Rules:
    """`dark` is `line_darkness(grey)`, and `cells` (n, 4, 2) are some of the table's."""
    height, width = grey.shape
    if ruling.is_broken:
        grey = transposed(open_down(transposed(grey), _LONGEST_BREAK // 2))
        dark = line_darkness(grey)
    ridge = _ridges(grey)
    threshold, strips = _threshold(ridge, cells, ruling.is_over_squares), width // _STRIP
    evidence = (ridge / (ridge + threshold))[:, : strips * _STRIP]
    gain = evidence.reshape(height, strips, _STRIP) @ np.full(_STRIP, 1 / _STRIP, np.float32) - 0.5
    shortest = np.clip(0.4 * np.ptp(cells[..., 0]), *_SHORTEST)
    coarse = _carried_on(_paths(np.ascontiguousarray(gain.T), shortest), strips)

    x, middles = np.arange(width), (np.arange(strips) + 0.5) * _STRIP
    y = np.array([np.interp(x, middles, rule) for rule in coarse]).reshape(-1, width)
    near = (np.rint(y).astype(int) + np.arange(-1, 2)[:, None, None]).clip(0, height - 1)
    on_ridge, on_dark = (each[near, x].max(axis=0) for each in (ridge, dark))
    return Rules(y + 0.5, on_ridge > threshold, on_dark > threshold, on_dark)


def line_darkness(grey: Array) -> Array:
    return darkness(grey, close(grey, _HALF_WIDTH + 1))
