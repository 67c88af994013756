"""Looking at a page until its writing is of the size that the network sees best."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lstmcli.layout.table_finder.maps import SIZE, Maps, find_maps
from lstmcli.layout.table_finder.straightening import block_slopes
from lstmcli.page.filters import Array, Mask, dilate, quantile, runs
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture

FIRST_AREA = 320_000  # pixels
_LARGEST_AREA, _LONGEST_SIDE = 3_000_000, 6000  # which bound a look's memory
_MOST_ENLARGED = 3
_MOST_LOOKS = 3
_BEST_SIZE = 1.2 * SIZE  # larger than the usual in training, since faint lines show better
_NEAR_ENOUGH = 1.2  # times the best size, or a share of it
_LEVEL_ENOUGH = 0.02  # a slope
_SMALLEST_TABLE = 150  # pixels of the maps, which is about two cells
_NECK = 2  # pixels of the maps: half the width of a bridge that joins no two tables
_SURELY_A_TABLE, _LESS_SURE = (0.7, 0.9), 0.04  # mean chances, over all of it
_A_LINE, _FEWEST_SQUARES = 0.15, 12  # a contrast, and such lines each way outside the tables
_OVER_SQUARES = 1.8  # times their contrast; all that is fainter is hidden from the network
_MARGIN = 6  # around a table that gets a look of its own, in sizes of its writing


@dataclass(frozen=True)
class Patch:
    """Where the maps show one table."""

    maps: Maps
    window: tuple[slice, slice]
    mask: Mask  # of the window

    @property
    def size(self) -> float:
        return quantile(self.maps.size[self.window][self.mask], 0.5)

    @property
    def tilt(self) -> float:
        """The slope of its rows in the picture."""
        slopes, evidence = block_slopes(
            self.maps.row_divider[self.window], self.mask.astype(np.float32)
        )
        x, y = (
            np.array([1, (slopes * evidence).sum() / (evidence.sum() + 1)]) @ self.maps.matrix[:2]
        )
        return float(y / x)

    def points(self) -> Array:
        """Some of its pixels (n, 2), in the picture."""
        y, x = np.nonzero(self.mask[::2, ::2])
        corner = self.window[1].start, self.window[0].start
        return self.maps.in_picture(np.stack([x, y], 1) * 2.0 + 1 + corner)

    def share_of(self, points: Array) -> float:
        """How many of `points` in the picture it holds."""
        corner = self.window[1].start, self.window[0].start
        at = np.floor(self.maps.in_maps(points) - corner).astype(int)
        x, y = at[((at >= 0) & (at < self.mask.shape[::-1])).all(axis=1)].T
        return float(self.mask[y, x].sum() / len(points))


def _parts(maps: Maps, mask: Mask) -> Iterator[Patch]:
    """The connected parts of `mask`, cut where they are thin."""
    rows, lefts, lengths, labels, boxes = runs(dilate(~dilate(~mask, _NECK), _NECK))
    for label in np.flatnonzero(np.bincount(labels, lengths) >= _SMALLEST_TABLE):
        left, top, right, bottom = boxes[label].tolist()
        part, own = np.zeros((bottom - top, right - left), bool), labels == label
        for y, x, length in zip(rows[own] - top, lefts[own] - left, lengths[own], strict=True):
            part[y, x : x + length] = True
        yield Patch(maps, np.s_[top:bottom, left:right], part)


def patches(maps: Maps) -> list[Patch]:
    """The largest first."""
    found = list(_parts(maps, maps.table > 0.5))
    chances = [float(maps.table[each.window][each.mask].mean()) for each in found]
    # Beside a plain table, a doubtful one is more likely the grain of the desk.
    least = np.clip(max(chances, default=0) - _LESS_SURE, *_SURELY_A_TABLE)
    sure = [each for each, chance in zip(found, chances, strict=True) if chance > least]
    return sorted(sure, key=lambda patch: -patch.mask.sum())


def _within_bounds(scale: float, box: Box, tilt: float = 0) -> float:
    width, height = box.width + abs(tilt) * box.height, box.height + abs(tilt) * box.width
    largest = min(math.sqrt(_LARGEST_AREA / (width * height)), _LONGEST_SIDE / max(width, height))
    return min(scale, largest, _MOST_ENLARGED)


def _suits(maps: Maps, scale: float, tilt: float, leeway: float = 1) -> bool:
    is_level = abs(tilt - maps.tilt) < _LEVEL_ENOUGH * leeway**3
    return is_level and abs(math.log(scale / maps.scale)) < math.log(_NEAR_ENOUGH * leeway)


def _squares(maps: Maps) -> float:
    """The contrast of the lines, if the writing is on squared paper and much darker. Or else 0."""
    is_outside, is_writing = (maps.table < 0.5) & (maps.writing < 0.5), maps.writing > 0.5
    if not is_writing.any():
        return 0
    for axis in 0, 1:
        lines = ((maps.darkness > _A_LINE) & is_outside).sum(axis) / is_outside.sum(axis).clip(40)
        is_line = np.convolve(lines - quantile(lines, 0.5), [1, 1], "same") > 0.5
        if np.count_nonzero(is_line[1:] & ~is_line[:-1]) < _FEWEST_SQUARES:
            return 0
    squares = quantile(maps.darkness[is_outside], 0.95)
    return squares if quantile(maps.darkness[is_writing], 0.95) > _OVER_SQUARES * squares else 0


def look_at_page(picture: Picture) -> Maps:
    """As suits its largest table, or else its writing."""
    box = Box(0, 0, *picture.size)
    maps = find_maps(
        picture, box, _within_bounds(math.sqrt(FIRST_AREA / (box.width * box.height)), box)
    )
    for _ in range(_MOST_LOOKS - 1):
        if found := patches(maps):
            size, tilt = found[0].size, found[0].tilt
        elif (is_writing := maps.writing > 0.5).any():
            size, tilt = quantile(maps.size[is_writing], 0.5), 0
        else:
            break
        tilt *= abs(tilt) > _LEVEL_ENOUGH
        scale = _within_bounds(_BEST_SIZE / size, box, tilt)
        if _suits(maps, scale, tilt):
            break
        maps = find_maps(picture, box, scale, tilt)
    if squares := _squares(maps):
        return find_maps(picture, box, maps.scale, maps.tilt, _OVER_SQUARES * squares)
    return maps


def look_at_tables(picture: Picture, page: Maps) -> Iterator[Patch]:
    """A table that the look at the page does not suit gets one of its own."""
    seen: list[Patch] = []
    for patch in patches(page):
        points, size, tilt = patch.points(), patch.size, patch.tilt
        if any(each.share_of(points) > 0.5 for each in seen):
            continue
        box = Box.around(points, picture.size).grown(_MARGIN * size, _MARGIN * size)
        box = box.within(Box(0, 0, *picture.size))
        scale = _within_bounds(_BEST_SIZE / size, box, tilt)
        if not _suits(page, scale, tilt, leeway=1.08):
            closer = patches(find_maps(picture, box, scale, tilt, page.faintest))
            if not (closer := [each for each in closer if each.share_of(points) > 0.3]):
                continue
            patch = closer[0]
        seen.append(patch)
        yield patch
