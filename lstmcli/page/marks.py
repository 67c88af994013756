"""From a map of ink to its lines of writing, the likeliest first."""

from typing import NamedTuple

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.page.filters import Array, Mask, components, dilate
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap

_CUT = 0.3  # a pixel with a higher chance than this is ink
_SURE = 0.75  # a line needs some pixels above this
_SPECK = 0.06  # of a line's ink; a lighter piece is a dot, a dash or dirt
_DOT_FILL = 0.55  # of the square around a piece; only a dot or a blot fills more
_SPECK_SIDE = 4  # pixels; so small a piece has no shape
DUST_SIDE = 0.2  # of the map's shorter side; a larger blot may be a digit
_BORDER_ZONE, _RULE_WIDTH = 0.27, 0.2  # of the map's width, and of the stroke's own height
_SLIVER = 0.35  # width over height; a piece at the edge that is narrower is mostly out of view
_MOST_PIECES, _MOST_LINES = 300, 6
# Gaps, as shares of the line's height.
_NEXT_CHARACTER = 3.0
_NEXT_SPECK = 0.8
_SAME_CHARACTER = 0.3  # to a low piece, such as the bar of a 5
_BROKEN_STROKE = 0.17  # to a tall one; lines of writing are further apart


class Line(NamedTuple):
    """The pieces of ink that stand side by side: one digit, a number or some words."""

    ink: Floats  # cut to `box`, at the map's size
    body: Floats  # the same, cut to its larger pieces and without the specks around them
    box: Box  # in the picture
    body_box: Box
    ink_to_paper: Floats  # (3,): the step in red, green and blue
    is_cut: bool  # by the top or the bottom of the picture
    is_dust: bool  # a dot, a few scattered ones, or a bit of a longer ruled line
    may_be_a_border: bool = False  # a thin upright stroke near the side, as a cut-out cell has
    is_alone: bool = False  # one mark with no gap across or down, on paper with nothing else on it
    is_faint: bool = False  # no part of it is surely writing
    is_by_shade: bool = False  # cut from bare paper by its shade, so the ink finder has not seen it

    @property
    def height(self) -> int:
        return self.body_box.height

    def as_grey(self, colours: Array) -> Floats:
        """(..., 3) along the step from this ink to its paper, so that ink of any colour is dark."""
        grey: Floats = colours @ (self.ink_to_paper / max(np.abs(self.ink_to_paper).sum(), 1e-3))
        return grey


class _Pieces:
    """The connected pieces of ink, with an array for each thing known of them."""

    def __init__(self, ink_map: InkMap) -> None:
        self.map, (height, width) = ink_map, ink_map.writing.shape
        self.rows, self.columns, self.labels, self.boxes = components(ink_map.writing > _CUT)
        self.chances = ink_map.writing[self.rows, self.columns]
        self.mass = np.bincount(self.labels, self.chances**2)
        self.is_sure = np.bincount(self.labels, self.chances > _SURE) >= 2
        self.widths, self.heights = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        self.areas = np.bincount(self.labels)
        off_centre = (self.boxes[:, :2] + self.boxes[:, 2:]) / [width, height] - 1
        self.weight = self.mass * np.sqrt(self.heights) * (1 - 0.7 * off_centre**4).prod(axis=1)

    def slivers(self) -> Mask:
        """Pieces that run out of the picture's side and in again, with little of them in view."""
        height, width = self.map.writing.shape
        exits = np.zeros(len(self.mass))
        for column in 1, width - 2:  # the network is least sure of the outermost pixels
            on_edge = self.columns == column
            labels, rows = self.labels[on_edge], self.rows[on_edge]
            exits += np.bincount(labels[np.diff(rows, prepend=-2) > 1], minlength=len(exits))
        is_narrow = self.widths < _SLIVER * self.heights
        is_curved = self.areas < _DOT_FILL * self.widths * self.heights  # unlike a 1
        slivers: Mask = (exits > 1) & is_narrow & is_curved & (self.heights < 0.85 * height)
        return slivers

    def _is_dust(self, chosen: Mask) -> bool:
        sides = np.maximum(self.widths, self.heights)[chosen]
        left, top, right, bottom = self.box_of(chosen)
        are_solid = (self.areas[chosen] > _DOT_FILL * sides**2) | (sides <= _SPECK_SIDE)
        are_dots = are_solid & (sides < DUST_SIDE * min(self.map.writing.shape))
        are_scattered = self.areas[chosen].sum() < 0.15 * (right - left) * (bottom - top)
        return bool(are_dots.all() and (len(sides) < 4 or are_scattered))

    def box_of(self, chosen: Mask) -> Array:
        return np.concatenate([self.boxes[chosen, :2].min(0), self.boxes[chosen, 2:].max(0)])

    def gaps_to(self, box: Array) -> Array:
        """(2, pieces): across and down, and negative by as much as they overlap."""
        gaps: Array = np.maximum(self.boxes[:, :2], box[:2]) - np.minimum(
            self.boxes[:, 2:], box[2:]
        )
        return gaps.T

    def line_from(self, first: int, free: Mask) -> Mask:
        chosen: Mask = np.arange(len(free)) == first
        while (free & ~chosen).any():
            box = self.box_of(chosen)
            height, (across, down) = box[3] - box[1], self.gaps_to(box)
            size, is_low = np.maximum(height, self.heights), self.heights < 0.45 * height
            is_level = -down > np.where(is_low, -0.1, 0.45) * np.minimum(height, self.heights)
            reach = np.where(is_low | ~self.is_sure, _NEXT_SPECK, _NEXT_CHARACTER) * size
            is_part = (
                np.maximum(across, down) < np.where(is_low, _SAME_CHARACTER, _BROKEN_STROKE) * size
            )
            joining = free & ~chosen & (is_part | (is_level & (across < reach)))
            if not joining.any():
                break
            chosen |= joining
        return chosen

    def _cut_out(self, chosen: Mask) -> tuple[Floats, Box]:
        left, top, right, bottom = edges = Box(*self.box_of(chosen).tolist())
        own, mask = chosen[self.labels], np.zeros((edges.height, edges.width), bool)
        mask[self.rows[own] - top, self.columns[own] - left] = True
        return self.map.writing[top:bottom, left:right] * dilate(mask, 1), edges

    def as_line(self, chosen: Mask) -> Line:
        whole = self._cut_out(chosen)
        large = chosen & (
            self.mass >= min(_SPECK * self.mass[chosen].sum(), self.mass[chosen].max() / 4)
        )
        _, top, _, bottom = large_box = self.box_of(large)
        own = chosen & (self.gaps_to(large_box).max(axis=0) < 0.06 * (bottom - top))
        body = whole if (own == chosen).all() else self._cut_out(own)
        return _line(self.map, whole, body, self._is_dust(chosen))


def _in_picture(ink_map: InkMap, edges: Box) -> Box:
    (height, width), shown = ink_map.writing.shape, Box(*ink_map.shown)
    x, y = shown.width / width, shown.height / height
    left, top = int(edges.left * x), int(edges.top * y)
    right, bottom = max(round(edges.right * x), left + 1), max(round(edges.bottom * y), top + 1)
    return Box(shown.left + left, shown.top + top, shown.left + right, shown.top + bottom)


def _line(
    ink_map: InkMap, whole: tuple[Floats, Box], body: tuple[Floats, Box], is_dust: bool = False
) -> Line:
    """`whole` and `body` are each some ink, and its edges in the map."""
    left, top, right, bottom = whole[1]
    around = np.s_[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3]
    writing = ink_map.writing[around].ravel()
    pen, paper = writing**2, 1.001 - writing
    step = (paper / paper.sum() - pen / pen.sum()) @ ink_map.colours[around].reshape(-1, 3)
    is_cut = body[1].top == 0 or body[1].bottom == len(ink_map.writing)
    box, body_box = _in_picture(ink_map, whole[1]), _in_picture(ink_map, body[1])
    line = Line(whole[0], body[0], box, body_box, step, is_cut, is_dust)
    (height, width), edges = ink_map.writing.shape, body[1]
    is_near_a_side = min(edges.right, width - edges.left) < _BORDER_ZONE * width
    if is_near_a_side and edges.width < _RULE_WIDTH * edges.height:
        is_dust = is_dust or _runs_on(ink_map, line, edges)
        return line._replace(is_dust=is_dust, may_be_a_border=edges.height > height / 3)
    return line


def _runs_on(ink_map: InkMap, line: Line, edges: Box) -> bool:
    """Whether the dark line in the picture goes on far beyond an end of this upright stroke."""
    grey = line.as_grey(ink_map.colours[:, max(0, edges.left - 3) : edges.right + 3])
    is_dark = np.ptp(grey, axis=1) > line.as_grey(line.ink_to_paper) / 2
    reach = max(4, edges.height // 3)
    beyond = is_dark[max(0, edges.top - reach) : edges.top], is_dark[edges.bottom :][:reach]
    return any(np.count_nonzero(rows) == reach for rows in beyond)


def _plain_line(ink_map: InkMap) -> Line | None:
    """All the ink, if it is nothing but sure, full-height characters side by side. Most maps are,
    and this takes a quarter of the time that grouping their pieces would."""
    is_ink = ink_map.writing > _CUT
    ys, xs = np.flatnonzero(is_ink.any(axis=1)), np.flatnonzero(is_ink.any(axis=0))
    if ys[-1] - ys[0] >= len(ys) or len(ys) < DUST_SIDE * min(is_ink.shape):
        return None
    gaps = xs[1:] - xs[:-1]
    starts = [xs[0], *xs[1:][gaps > 1]]
    is_sure = np.maximum.reduceat(ink_map.writing, starts, axis=1) > _SURE  # (rows, characters)
    may_have_slivers = len(starts) > 1 and (xs[0] <= 1 or xs[-1] >= is_ink.shape[1] - 2)
    if may_have_slivers or is_sure.sum(axis=0).min() < len(ys) / 2 or gaps.max(initial=0) > len(ys):
        return None
    left, top, right, bottom = edges = Box(int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1)
    whole = ink_map.writing[top:bottom, left:right], edges
    return _line(ink_map, whole, whole)._replace(is_alone=ink_map.is_bare and len(starts) == 1)


def find_lines(ink_map: InkMap) -> list[Line]:
    if ink_map.writing.max() <= _SURE:
        return []
    if plain := _plain_line(ink_map):
        return [plain]
    pieces = _Pieces(ink_map)
    lines: list[tuple[float, Line]] = []
    free = pieces.mass >= max(0.6, np.sort(pieces.mass)[-_MOST_PIECES:][0])
    free &= ~pieces.slivers() | (pieces.weight == pieces.weight.max())
    while (seeds := free & pieces.is_sure).any() and len(lines) < _MOST_LINES:
        chosen = pieces.line_from(int((pieces.weight * seeds).argmax()), free)
        lines.append((float(pieces.weight[chosen].sum()), pieces.as_line(chosen)))
        free &= ~chosen
    return [line for _, line in sorted(lines, key=lambda pair: -pair[0])]


def faint_lines(ink_map: InkMap) -> list[Line]:
    """The likeliest line of a map that has no sure one, if there is any hint of it."""
    if (most := ink_map.writing.max()) <= _CUT:
        return []
    lines = find_lines(ink_map._replace(writing=(ink_map.writing / (_SURE * most)).clip(0, 1)))
    return [line._replace(is_faint=True) for line in lines[:1] if not line.is_dust]
