"""From a picture to its lines of writing, looking again where once was not enough."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lstmcli.page.bare import bare_mark
from lstmcli.page.geometry import Box
from lstmcli.page.ink import (
    AREA,
    LEAST_AREA,
    InkMap,
    completed,
    find_ink,
    find_inks,
    tightly_cut_one,
)
from lstmcli.page.marks import Line, faint_lines, find_lines
from lstmcli.page.picture import Picture

_FINER = 16  # times the usual area, for a large picture that seems blank
_BLOB = 13  # pixels high, in the network's view
_FROM_AFAR = 68 * 68  # pixels for a mark and its surroundings, which leave it about 20 high


class Looks(NamedTuple):
    least_height: int  # of writing in the first look; any smaller is found again from closer
    area: int = AREA  # pixels, of that look at a large picture
    least_area: int = LEAST_AREA  # and at a small one
    takes_faint: bool = False  # lines, if there are no others
    takes_bare: bool = False  # one mark on a small picture's bare paper, without the ink finder
    least_share: float = 0  # of a large picture's side; smaller writing is left for other looks

    def passes_over(self, picture: Picture, line: Line | None) -> bool:
        pixels = math.prod(picture.size)
        return pixels > self.area and (line.height if line else 0) < self.least_share * pixels**0.5


# A digit that is under 20 pixels high would fit into 28×28 blurred.
FOR_A_DIGIT = Looks(26)
AT_A_GLANCE = Looks(24, 96 * 96, 48 * 48, takes_bare=True, least_share=0.17)
FOR_A_NUMBER = Looks(14, takes_faint=True)


def locate_all(pictures: Sequence[Picture], ink: str, looks: Looks) -> list[list[Line]]:
    """Each picture's lines, with the likeliest first."""
    found = [_bare_lines(each, ink, looks) for each in pictures]
    rest = [n for n, lines in enumerate(found) if not lines]
    wholes = [(pictures[n], Box(0, 0, *pictures[n].size)) for n in rest]
    for n, look in zip(rest, find_inks(wholes, ink, looks.area, looks.least_area), strict=True):
        lines = _located(pictures[n], look, ink, looks)
        found[n] = lines or (faint_lines(look) if looks.takes_faint else [])
    return found


def _bare_lines(picture: Picture, ink: str, looks: Looks) -> list[Line]:
    is_tried = looks.takes_bare and ink != "light" and math.prod(picture.size) <= looks.area
    return [mark] if is_tried and (mark := bare_mark(picture)) else []


def locate(picture: Picture, ink: str, looks: Looks) -> list[Line]:
    return locate_all([picture], ink, looks)[0]


def _located(picture: Picture, first_look: InkMap, ink: str, looks: Looks) -> list[Line]:
    def from_finer(times: float) -> list[Line]:
        return find_lines(completed(find_ink(picture, first_look.shown, ink, int(times * AREA))))

    def settled(lines: list[Line]) -> list[Line]:
        if lines and len(lines[0].body) < looks.least_height:
            lines = _from_closer(picture, lines, ink)
        return [line for line in lines if not line.is_dust]

    lines = find_lines(completed(first_look))
    if looks.passes_over(picture, lines[0] if lines else None):
        return []
    if math.prod(picture.size) <= 4 * looks.area:
        return settled(lines)
    if lines and (height := len(lines[0].body)) < _BLOB:
        # Any others of its size are blobs too, or were not seen at all.
        lines = from_finer(min(_FINER, (1.5 * _BLOB / height) ** 2 * looks.area / AREA)) or lines
    return settled(lines) or settled(from_finer(_FINER))


def chance_from_afar(picture: Picture, line: Line) -> float:
    """That the likeliest pixel of `line` is writing, in a coarse view. Writing stays as sure as
    it was, and most creases, grain and scraps of a box that passed for writing do not."""
    near = line.box.grown(1.5 * line.height, line.height).within(Box(0, 0, *picture.size))
    area = _FROM_AFAR * max(1, line.box.width / line.height)
    seen = find_ink(picture, near, area=int(area))
    writing = (tightly_cut_one(seen) or seen).writing
    y, x = len(writing) / near.height, writing.shape[1] / near.width
    left, top, right, bottom = np.subtract(line.box, near[:2] * 2) * [x, y, x, y]
    return float(writing[int(top) : int(bottom) + 1, int(left) : int(right) + 1].max())


def _surroundings(picture: Picture, line: Line) -> Box:
    # A blob of a few pixels may be only part of its digit.
    size = max(line.height, min(line.box.width, 2 * line.height)) * max(1, 10 / len(line.body))
    return line.box.grown(1.5 * size, size).within(Box(0, 0, *picture.size))


def _lines_in(picture: Picture, box: Box, ink: str) -> list[Line]:
    """A long line gets more pixels, or its writing would be no larger than from afar."""
    area = AREA // 2 * min(max(1, (box.width / box.height / 2) ** 3), 2 * _FINER)
    return find_lines(completed(find_ink(picture, box, ink, int(area))))


def _widened(picture: Picture, near: Box, line: Line) -> Box:
    is_at_a_side = min(line.box.left - near.left, near.right - line.box.right) < 0.7 * line.height
    wider = near.grown(near.width, 0).within(Box(0, 0, *picture.size))
    return wider if is_at_a_side else near


def _from_closer(picture: Picture, lines: list[Line], ink: str) -> list[Line]:
    near = _surroundings(picture, lines[0])
    if near.width * near.height > 0.5 * picture.size[0] * picture.size[1]:
        return lines
    closer = _lines_in(picture, near, ink)
    # The line may go on beyond what was seen of it from afar.
    while closer and (wider := _widened(picture, near, closer[0])) != near:
        near, closer = wider, _lines_in(picture, wider, ink)
    outside = [line for line in lines[1:] if line.box.within(near) != line.box]
    return closer[:1] + [line for line in closer[1:] if not line.is_cut] + outside
