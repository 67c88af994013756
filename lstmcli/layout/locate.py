"""From a picture to its lines of writing, looking again where once was not enough."""

import numpy as np

from lstmcli.page.geometry import Box
from lstmcli.page.ink import AREA, completed, find_ink, tightly_cut_one
from lstmcli.page.marks import Line, find_lines
from lstmcli.page.picture import Picture

_FINER = 16  # times the usual area, for a large picture that seems blank
_BLOB = 13  # pixels high, in the network's view
_FROM_AFAR = 68 * 68  # pixels for a mark and its surroundings, which leave it about 20 high


def locate(picture: Picture, ink: str, least_height: int) -> list[Line]:
    """The likeliest line comes first. If it is under `least_height` pixels in the network's view
    of the whole picture, it is found again from closer."""
    whole = Box(0, 0, *picture.size)
    is_large = whole.width * whole.height > 4 * AREA
    for area in [AREA, _FINER * AREA][: 1 + is_large]:
        lines = find_lines(completed(find_ink(picture, whole, ink, area)))
        if lines and (height := len(lines[0].body)) < _BLOB and is_large and area == AREA:
            # Any others of its size are blobs too, or were not seen at all.
            finer = int(AREA * min(_FINER, (1.5 * _BLOB / height) ** 2))
            lines = find_lines(completed(find_ink(picture, whole, ink, finer))) or lines
        if lines and len(lines[0].body) < least_height:
            lines = _from_closer(picture, lines, ink)
        if lines := [line for line in lines if not line.is_dust]:
            break
    return lines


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
