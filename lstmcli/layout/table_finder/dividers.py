"""From straight maps to the lines between a table's rows. Its columns are the rows of the
transposed maps.

A divider is judged along its whole length, so one weak spot neither joins nor splits two rows."""

from typing import NamedTuple

import numpy as np

from lstmcli.layout.table_finder.straightening import Straight
from lstmcli.page.filters import Array, median, quantile, spread_down

# Lengths are in pixels of the maps, where a digit is about 5 high.
_STRIP = 8  # along a divider, between the points at which it is traced
_PROMINENCE = 0.12  # the least chance by which a divider stands out from the rows beside it
_SWERVE = 0.15  # the chance that it must gain by moving a pixel aside from one strip to the next
_LINE_PULL = 0.5  # how much more it gains on a line that is drawn
_PLAIN, _SURE, _POSSIBLE = 0.78, 0.5, 0.2  # mean chances along a divider
_UNCUT = 0.1  # the mean chance of writing along a line that strikes nothing out
_A_DIGIT = 6  # a little over its height; a divider that cuts less may only have met a stray mark
_EDGE = 3  # a divider this near the table's end is its edge
_FURTHEST_EDGE = 10  # that it may move outwards
_A_WORD = 30  # pixels of writing; less may be only the tails of the row above
_DRAWN = 0.1  # a step in contrast, which is about 1% of the paper's brightness
_MOSTLY = 0.8  # of the dividers, or of the usual row
_FEW_GAPS = 3  # in a line, as merged cells make
_TALL = 14  # no usual row counts as higher than this
_SLIVER = 0.55  # of the usual row; an empty row that is lower is none, but a double line


class Dividers(NamedTuple):
    paths: Array  # (dividers, width): y at each x, where a pixel's middle is at a half
    rejected: Array  # the same, for those that are less likely than not, but possible
    is_ruled: bool  # most have a line


def _peaks(profile: Array) -> list[tuple[int, int]]:
    """The stretch of each prominent peak, down to half of its prominence."""
    padded = np.pad(profile, 1)
    peaks = []
    for top in np.flatnonzero((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:])) + 1:
        before, after = padded[top::-1], padded[top:]
        ends = (before[1:] >= padded[top]), (after[1:] > padded[top])
        floor = max(
            side[: 1 + higher.argmax()].min() if higher.any() else 0
            for side, higher in zip((before, after), ends, strict=True)
        )
        if padded[top] - floor >= _PROMINENCE:
            level = padded[top] - (padded[top] - floor) / 2.5
            first, last = top - (before < level).argmax(), top + (after < level).argmax() - 1
            peaks.append((int(first), int(last)))
    return peaks


def _strip_means(values: Array, weights: Array) -> Array:
    starts = np.arange(0, values.shape[1], _STRIP)
    total = np.add.reduceat(values * weights, starts, axis=1)
    return np.asarray(total / (np.add.reduceat(weights, starts, axis=1) + 1e-3))


def _trace(gains: Array, middles: Array, reaches: Array) -> Array:
    """(dividers, strips): for each, the path through `gains` (height, strips) that gains most."""
    offsets = np.arange(-reaches.max(), reaches.max() + 1)
    ys = (middles[:, None] + offsets).clip(0, len(gains) - 1)
    barred = np.where(np.abs(offsets) > reaches[:, None], 9.0, 0.01 * np.abs(offsets))
    swerves = _SWERVE * np.subtract.outer(offsets, offsets) ** 2
    totals, choices = np.zeros(ys.shape), []
    for strip in gains.T:
        options = totals[:, None] - swerves
        choices.append(options.argmax(axis=2))
        totals = options.max(axis=2) + strip[ys] - barred
    each, at, path = np.arange(len(ys)), totals.argmax(axis=1), []
    for choice in reversed(choices):
        path.append(ys[each, at])
        at = choice[each, at]
    return np.array(path[::-1]).T


def along(values: Array, paths: Array) -> Array:
    """(paths, width): the values that each path runs through."""
    return np.asarray(
        values[paths.astype(int).clip(0, len(values) - 1), np.arange(values.shape[1])]
    )


def _candidates(maps: Straight, inside: Array) -> Array:
    """(dividers, width), from the top."""
    width = inside.shape[1]
    profile = (maps.row_divider * inside).sum(axis=1) / (
        inside.sum(axis=1).clip(0.3 * inside.sum(axis=1).max()) + 1e-3
    )
    peaks = np.array(_peaks(profile)).reshape(-1, 2)
    if not len(peaks):
        return np.empty((0, width))
    written = (maps.writing * inside).sum(axis=1)
    middles = []
    for first, last in peaks:  # in a wide gap, where least writing reaches in, such as a heading's
        ys = np.arange(first, last)
        cost = written[ys] / 4 + np.abs(ys + 0.5 - (first + last) / 2) / len(ys) - 4 * profile[ys]
        middles.append(ys[cost.argmin()])
    gaps = np.diff(middles, prepend=-99, append=9999)
    reaches = (np.minimum(gaps[:-1], gaps[1:]) * 0.3).astype(int).clip(1, 6)
    on_a_line = maps.row_divider * (1 + _LINE_PULL * maps.darkness.clip(0, 1))
    smooth = np.pad(on_a_line - maps.writing / 2, ((1, 1), (0, 0)), "edge")
    gains = _strip_means((smooth[:-2] + 2 * smooth[1:-1] + smooth[2:]) / 4, inside)
    ys = _trace(gains, np.array(middles), reaches)
    # The middle of a narrow band lies between pixels.
    strips = np.arange(gains.shape[1])
    before, at, after = (gains[(ys + n).clip(0, len(gains) - 1), strips] for n in (-1, 0, 1))
    exact = (
        ys + 0.5 + ((after - before) / (2 * (2 * at - before - after)).clip(0.3)).clip(-0.5, 0.5)
    )
    # Beyond the table there is nothing to follow, so a path goes straight on.
    shares = np.add.reduceat(inside.any(axis=0), strips * _STRIP, dtype=int)
    own = strips[shares == shares.max()]
    return np.array([np.interp(np.arange(width), (own + 0.5) * _STRIP, y[own]) for y in exact])


def _means(values: Array, weights: Array, paths: Array) -> Array:
    """Along each path."""
    met = along(weights, paths)
    return np.asarray((along(values, paths) * met).sum(axis=1) / (met.sum(axis=1) + 1))


def _between(values: Array, paths: Array) -> Array:
    """(paths - 1, width): the sum of the values between each path and the next."""
    return np.diff(along(values.cumsum(axis=0), paths - 0.5), axis=0)


def find_dividers(maps: Straight, are_rows: bool) -> Dividers:
    """With the table's top and bottom, unless it has no row at all."""
    shares = maps.table.sum(axis=1)
    top, bottom = np.flatnonzero(shares >= 0.35 * shares.max())[[0, -1]] + (0, 1)
    inside = spread_down(maps.table, _EDGE)
    paths = _candidates(maps, inside)
    middles = median(paths, axis=1)
    paths = paths[(middles > top - 2 * _EDGE) & (middles < bottom + 2 * _EDGE)]
    chances, cut = (_means(values, inside, paths) for values in (maps.row_divider, maps.writing))
    strengths = _line_strengths(maps, paths)
    is_line = (strengths > max(_DRAWN, strengths.max(initial=0) / 8)) & (cut < _UNCUT)
    is_kept = chances > np.where(is_line, _POSSIBLE, _SURE)
    is_kept &= ~(_are_broken(maps, paths) & (cut > _UNCUT / 2) & (chances < _PLAIN))
    edges = np.ones((2, inside.shape[1])) * [[top], [bottom]]
    numbers = maps.writing * maps.number * maps.table
    for index in np.argsort(-chances):
        # Numbers side by side may be the groups of one, but never those above one another.
        if (are_rows or chances[index] > _POSSIBLE) and not is_kept[index]:
            is_kept[index] = _parts_numbers(maps, numbers, _fenced(paths, is_kept, edges, index))
    if not are_rows:
        for index in np.flatnonzero(is_kept & (strengths < _DRAWN) & (chances < _PLAIN)).tolist():
            is_kept[index] = not _cuts_numbers(maps, numbers, _fenced(paths, is_kept, edges, index))
    kept = list(paths[is_kept])
    if not kept or median(kept[0]) > top + _EDGE:
        kept.insert(0, edges[0])
    if median(kept[-1]) < bottom - _EDGE:
        kept.append(edges[1])
    found = _without_false_rows(maps, np.array(kept))
    is_ruled = bool((_line_strengths(maps, found) > _DRAWN).mean() > _MOSTLY)
    return Dividers(found, paths[~is_kept & (chances > _POSSIBLE)], is_ruled)


def _fenced(paths: Array, is_kept: Array, edges: Array, index: int) -> Array:
    """One path, between the nearest that are kept or the table's edges."""
    before = [edges[0], *paths[:index][is_kept[:index]]]
    after = [*paths[index + 1 :][is_kept[index + 1 :]], edges[1]]
    return np.array([before[-1], paths[index], after[0]])


def _are_broken(maps: Straight, paths: Array) -> Array:
    """A column of tall 1s is as dark as a line, but in many pieces."""
    darkness = along(maps.darkness, paths)[:, maps.table.any(axis=0)]
    usual = np.array([quantile(each, 0.5) for each in darkness])
    is_gap = darkness < 0.65 * usual[:, None]
    return np.asarray((usual > 1) & ((is_gap[:, 1:] & ~is_gap[:, :-1]).sum(axis=1) > _FEW_GAPS))


def _parts_numbers(maps: Straight, numbers: Array, paths: Array) -> bool:
    """Whether the middle one of three paths has numbers on both sides, and cuts through few."""
    are_stacked = (_between(numbers, paths) > 1.5).all(axis=0)
    is_cut = along(maps.writing, paths[1:2])[0] > 0.5
    return bool((are_stacked & ~is_cut).sum() > max(_STRIP, 3 * is_cut.sum()))


def _cuts_numbers(maps: Straight, numbers: Array, paths: Array) -> bool:
    """Whether it runs through numbers nearly as often as between them, as one does that follows
    their commas."""
    is_cut = along(numbers, paths[1:2])[0] > 0.5
    is_between = (_between(maps.writing, paths) > 1.5).all(axis=0) & ~is_cut
    return bool(is_cut.sum() > max(_A_DIGIT, is_between.sum() / 2))


def _line_strengths(maps: Straight, paths: Array) -> Array:
    """How plainly a line, or the edge of some shading, is drawn along most of each path."""
    weights = along(spread_down(maps.table, _EDGE), paths)
    everywhere = np.ones_like(weights)
    beside = [_strip_means(along(maps.darkness, paths + n), everywhere) for n in range(-2, 3)]
    darkest = np.max(beside[1:-1], axis=0)
    # A faint line is darker than both its sides. A broad one, or shading, is plainly dark.
    steps = np.maximum(darkest - np.maximum(beside[0], beside[-1]), darkest / 2)
    # A line that runs on beyond both sides of the table is the paper's own.
    steps -= 2 * steps[:, [0, -1]].min(axis=1, keepdims=True).clip(0)
    is_inside = _strip_means(weights, everywhere) > 0.5
    return np.array(
        [quantile(s[own], 0.3) if own.any() else 0 for s, own in zip(steps, is_inside, strict=True)]
    )


def _are_set_off(maps: Straight, paths: Array) -> Array:
    """For each inner row, whether the network sees two dividers around it, and not one wide gap."""
    edges, middles = (
        _means(maps.row_divider, maps.table, each) for each in (paths, (paths[:-1] + paths[1:]) / 2)
    )
    are_set_off = (np.minimum(edges[:-1], edges[1:]) > _SURE) & (middles < _UNCUT)
    are_set_off[[0, -1]] = False
    return np.asarray(are_set_off)


def _without_false_rows(maps: Straight, paths: Array) -> Array:
    """An empty row is one only between two lines, and those of a double line are too close."""
    is_drawn = _line_strengths(maps, paths) > _DRAWN
    if is_drawn.mean() > _MOSTLY:
        is_drawn[1:-1] |= _means(maps.row_divider, maps.table, paths[1:-1]) > _PLAIN  # only faded
    while len(paths) > 2:
        heights = median(np.diff(paths, axis=0), axis=1)
        writing = _between((maps.writing > 0.6) * maps.table, paths).sum(axis=1)
        is_low = heights < _SLIVER * min(quantile(heights, 0.5), _TALL)
        usual = 0.3 * quantile(writing, 0.5)
        tails = min(_A_WORD, usual) * (heights < _MOSTLY * quantile(heights, 0.5))
        is_written = writing > np.where(is_low, 2 * usual, tails) + 3
        is_bounded = np.array([True, *is_drawn[1:-1], True])
        is_row = (is_bounded[:-1] & is_bounded[1:]) | _are_set_off(maps, paths)
        false = np.flatnonzero(~is_written & (is_low | ~is_row))
        if not len(false):
            break
        row = int(false[heights[false].argmin()])
        if 0 < row < len(heights) - 1 and is_drawn[row] == is_drawn[row + 1]:
            paths[row + 1] = (paths[row] + paths[row + 1]) / 2
        lost = row + (row == len(heights) - 1 or (row > 0 and is_drawn[row] > is_drawn[row + 1]))
        paths, is_drawn = np.delete(paths, lost, axis=0), np.delete(is_drawn, lost)
    for index, outwards in (0, -1), (-1, 1):
        if not is_drawn[index]:
            paths[index] = _clear_of_writing(maps, paths[index], outwards)
    return paths


def _clear_of_writing(maps: Straight, edge: Array, outwards: int) -> Array:
    """An edge with no line gives way to the few labels that stand out from the others."""
    tries = edge + outwards * np.arange(_FURTHEST_EDGE)[:, None]
    is_cut = (along(maps.writing, tries) > 0.5) & (
        along(spread_down(maps.table, _FURTHEST_EDGE), tries) > 0.5
    )
    return np.asarray(tries[is_cut.any(axis=1).argmin()])
