"""From a map of ink to its lines of writing, the likeliest first."""

from dataclasses import dataclass

import numpy as np

from lstmcli.imaging.filters import Array, Mask, components, dilate
from lstmcli.imaging.ink import InkMap
from lstmcli.inputs.boxes import Box
from lstmcli.network.activations import Floats

_CUT = 0.3  # a pixel with a higher chance than this is ink
_SURE = 0.75  # a line needs some pixels above this
_SPECK = 0.06  # of a line's ink; a lighter piece is a dot, a dash or dirt
_DOT_FILL = 0.55  # of the square around a piece; only a dot or a blot fills more
_SLIVER = 0.35  # width over height; a piece at the edge that is narrower is mostly out of view
_MOST_PIECES, _MOST_LINES = 300, 6
# Gaps, as shares of the line's height.
_NEXT_CHARACTER = 3.0
_NEXT_SPECK = 0.8
_SAME_CHARACTER = 0.3  # to a low piece, such as the bar of a 5
_BROKEN_STROKE = 0.17  # to a tall one; lines of writing are further apart


@dataclass(frozen=True)
class Line:
    """The pieces of ink that stand side by side: one digit, a number or some words."""

    ink: Floats  # cut to `box`, at the map's size
    body: Floats  # the same, cut to its larger pieces and without the specks around them
    box: Box  # in the picture
    body_box: Box
    ink_to_paper: Floats  # (3,): the step in red, green and blue
    is_cut: bool  # by the top or the bottom of the picture
    is_dust: bool  # a dot, or a few scattered ones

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
        slivers: Mask = (exits > 1) & is_narrow & (self.heights < 0.85 * height)
        return slivers

    def _is_dust(self, chosen: Mask) -> bool:
        sides, (left, top, right, bottom) = (
            np.maximum(self.widths, self.heights)[chosen],
            self.box_of(chosen),
        )
        are_dots = (self.areas[chosen] > _DOT_FILL * sides**2) & (
            sides < 0.2 * min(self.map.writing.shape)
        )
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

    def _cut_out(self, chosen: Mask) -> tuple[Floats, Box, tuple[slice, slice]]:
        height, width = self.map.writing.shape
        left, top, right, bottom = self.box_of(chosen).tolist()
        own, mask = chosen[self.labels], np.zeros((bottom - top, right - left), bool)
        mask[self.rows[own] - top, self.columns[own] - left] = True
        window, shown = np.s_[top:bottom, left:right], self.map.shown
        x, y = (shown[2] - shown[0]) / width, (shown[3] - shown[1]) / height
        box = Box(
            shown[0] + int(left * x),
            shown[1] + int(top * y),
            shown[0] + max(round(right * x), int(left * x) + 1),
            shown[1] + max(round(bottom * y), int(top * y) + 1),
        )
        return self.map.writing[window] * dilate(mask, 1), box, window

    def as_line(self, chosen: Mask) -> Line:
        ink, box, (rows, columns) = self._cut_out(chosen)
        large = chosen & (
            self.mass >= min(_SPECK * self.mass[chosen].sum(), self.mass[chosen].max() / 4)
        )
        _, top, _, bottom = large_box = self.box_of(large)
        body = chosen & (self.gaps_to(large_box).max(axis=0) < 0.06 * (bottom - top))
        body_ink, body_box = (ink, box) if (body == chosen).all() else self._cut_out(body)[:2]
        around = np.s_[
            max(0, rows.start - 3) : rows.stop + 3, max(0, columns.start - 3) : columns.stop + 3
        ]
        colours, writing = self.map.colours[around].reshape(-1, 3), self.map.writing[around].ravel()
        pen, paper = writing**2, 1.001 - writing
        step = paper @ colours / paper.sum() - pen @ colours / pen.sum()
        is_cut = bool(top == 0 or bottom == len(self.map.writing))
        return Line(ink, body_ink, box, body_box, step, is_cut, self._is_dust(chosen))


def find_lines(ink_map: InkMap) -> list[Line]:
    if ink_map.writing.max() <= _SURE:
        return []
    pieces = _Pieces(ink_map)
    lines: list[tuple[float, Line]] = []
    free = pieces.mass >= max(0.6, np.sort(pieces.mass)[-_MOST_PIECES:][0])
    free &= ~pieces.slivers() | (pieces.weight == pieces.weight.max())
    while (seeds := free & pieces.is_sure).any() and len(lines) < _MOST_LINES:
        chosen = pieces.line_from(int((pieces.weight * seeds).argmax()), free)
        lines.append((float(pieces.weight[chosen].sum()), pieces.as_line(chosen)))
        free &= ~chosen
    return [line for _, line in sorted(lines, key=lambda pair: -pair[0])]
