"""What is printed on a straight, blank form: its boxes, its combs and its labels."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from lstmcli.layout.forms.shades import Array, grown, has_a_hole, part, pieces_of, runs
from lstmcli.page.geometry import Box

# Lengths are in heights of the form's own letters.
_LEAST_LEVEL, _LEAST_UPRIGHT = 2.2, 1.5  # a shorter line may be part of a letter
_LEAST_RULING = 4
_LEAST_BOX = 0.9
_LARGEST_TICK = 2.6
_WIDEST_COMB_BOX = 7
_TOOTH = 0.35  # of a comb that is only notches on a line
_WORD_GAP = 1.1
_FILL = 0.72  # of the rectangle around it; a ring has 0.79
_COMB_SHAPE = 1.5  # a wider box, over its height, is a field by itself
_ALIKE = 0.2  # the share by which the boxes of one comb may differ


class Print:
    def __init__(self, is_print: Array) -> None:
        self.mask = is_print
        heights = [box.height for box in pieces_of(is_print)[1] if 6 < box.height < 80]
        self.letter = float(np.quantile(heights, 0.7)) if heights else 16.0
        levels = grown(runs(is_print, _LEAST_LEVEL * self.letter, 1), 4, 1)
        uprights = grown(runs(is_print, 1, _LEAST_UPRIGHT * self.letter), 1, 4)
        levels &= ~self._is_bar(levels, levels | uprights)
        is_ruled = self._is_ruled(levels | uprights)
        self._levels, self._uprights = levels & is_ruled, uprights & is_ruled
        self.walls = self._with_combs_closed()
        self.text = is_print & ~self._levels & ~self._uprights

    def _is_bar(self, levels: Array, strokes: Array) -> Array:
        """A short line across a small part of a grid is that of a written 4 or 7."""
        (labels, boxes, _), (wholes, grids, _) = pieces_of(levels), pieces_of(strokes)
        is_bar = [False] + [
            box.width
            < min(_LEAST_RULING * self.letter, 0.6 * grids[part(wholes, box).max() - 1].width)
            for box in boxes
        ]
        bars: Array = np.array(is_bar)[labels]
        return bars

    def _is_ruled(self, strokes: Array) -> Array:
        """Those that are wide together, or close a box in, as those of a written 4 do not."""
        labels, boxes, _ = pieces_of(strokes)
        is_ruled = [False] + [
            box.width > _LEAST_RULING * self.letter or has_a_hole(part(labels, box) == index)
            for index, box in enumerate(boxes, 1)
        ]
        ruled: Array = np.array(is_ruled)[labels]
        return ruled

    def _with_combs_closed(self) -> Array:
        """A divider that ends in the open is joined to the lines on either side of it."""
        walls, reach = self._levels | self._uprights, round(_WIDEST_COMB_BOX * self.letter)
        for box in pieces_of(self._uprights)[1]:
            for end, row in (box.top, box.top + 5), (box.bottom, box.bottom - 6):
                if part(self._levels, Box(box.left, end - 10, box.right, end + 10)).any():
                    continue
                near = np.flatnonzero(self._uprights[row])
                before, after = near[near < box.left], near[near >= box.right]
                left = before[-1] if len(before) and box.left - before[-1] < reach else box.left
                right = after[0] if len(after) and after[0] - box.right < reach else box.right
                walls[row, left:right] = True
        return walls

    def _holes(self, walls: Array, fill: float) -> Iterator[Box]:
        _, labels, facts, _ = cv2.connectedComponentsWithStats(
            (~walls).astype(np.uint8), connectivity=4
        )
        for index in np.flatnonzero(facts[1:, 2:4].min(axis=1) >= _LEAST_BOX * self.letter) + 1:
            x, y, width, height, _ = facts[index].tolist()
            own = (labels[y : y + height, x : x + width] == index).astype(np.uint8)
            [outline], _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            if cv2.contourArea(outline) >= fill * np.prod(cv2.minAreaRect(outline)[1]):
                # As long as most of it is, since its lines may slope a little.
                xs, ys = (
                    np.flatnonzero(sums >= sums.max() / 2) for sums in (own.sum(0), own.sum(1))
                )
                yield Box(x + int(xs[0]), y + int(ys[0]), x + int(xs[-1]) + 1, y + int(ys[-1]) + 1)

    def cells(self) -> list[Box]:
        """The spaces that lines close in, out to the middle of those lines."""
        height, width = self.mask.shape
        holes = (box.grown(2, 2) for box in self._holes(self.walls, _FILL))
        return [box for box in holes if min(box) > 0 and box.right < width and box.bottom < height]

    def small_boxes(self, rings: bool) -> list[Box]:
        """Squares, and perhaps rings, whose sides are too short to be taken for lines."""
        return [
            box.grown(2, 2)
            for box in self._holes(self.mask, _FILL if rings else 0.92)
            if max(box.width, box.height)
            < min(_LARGEST_TICK * self.letter, 1.4 * min(box.width, box.height))
        ]

    def line_under(self, box: Box) -> tuple[int, int]:
        """How far left and right the line that `box` stands on runs with nothing above it."""
        is_line: Array = self._levels[max(0, box.bottom - 2) : box.bottom + 6].max(axis=0)
        is_line &= ~self.mask[box.top + box.height // 4 : box.bottom - box.height // 4].any(axis=0)
        ends = np.flatnonzero(~np.pad(is_line, 1)) - 1
        return int(ends[ends < max(0, box.left)][-1]) + 1, int(
            ends[ends >= min(box.right, len(is_line))][0]
        )

    def has_text(self, box: Box) -> bool:
        return bool(np.count_nonzero(part(self.text, box.grown(-4, -4))) > 0.25 * self.letter**2)

    def phrases(self) -> list[Box]:
        """Words that stand side by side."""
        labels, boxes, _ = pieces_of(self.text)
        is_letter = np.array([False] + [0.4 < box.height / self.letter < 3 for box in boxes])
        gap = round(_WORD_GAP * self.letter / 2)
        joined = pieces_of(grown(is_letter[labels], gap, 0))[1]
        return [box.grown(-gap, 0) for box in joined if box.width > 2 * gap + 2]

    def notches_under(self, box: Box) -> tuple[Box, int] | None:
        """The comb, and its number of boxes, if `box` stands on a line with even notches."""
        start = max(0, box.bottom - box.height // 2)
        below = part(self._levels, box._replace(top=start, bottom=box.bottom + round(self.letter)))
        if not len(rows := np.flatnonzero(below.mean(axis=1) > 0.8)):
            return None
        line = start + int(rows[0])
        teeth = self.mask[max(0, line - round(_TOOTH * self.letter)) : line].all(axis=0)
        teeth &= ~self._uprights[max(0, line - round(self.letter))]
        columns = (
            np.flatnonzero(np.diff(teeth, prepend=False, append=False)).reshape(-1, 2).mean(axis=1)
        )
        inside = np.flatnonzero((columns > box.left) & (columns < box.right))
        if not len(inside) or len(columns) < 4:
            return None
        gaps = np.diff(columns)
        first = last = min(int(inside[0]), len(gaps) - 1)
        is_even = np.abs(gaps / gaps[first] - 1) < _ALIKE / 2
        while first and is_even[first - 1]:
            first -= 1
        while last < len(gaps) and is_even[last]:
            last += 1
        if last - first < 3 or not 1 < gaps[first] / self.letter < _WIDEST_COMB_BOX:
            return None
        return Box(round(columns[first]), box.top, round(columns[last]), line + 2), last - first


def _continues(box: Box, before: Box) -> bool:
    slack = _ALIKE * min(before.height, before.width)
    return (
        -slack < box.left - before.right < 2 * slack
        and max(abs(box.top - before.top), abs(box.bottom - before.bottom)) < _ALIKE * before.height
        and abs(box.width - before.width) < _ALIKE * before.width
    )


def _has_own_heading(box: Box, cells: list[Box], headings: set[Box]) -> bool:
    """Then it is a column of a table, and no box of a comb."""
    slack = _ALIKE * box.width
    column = [c for c in cells if max(abs(c.left - box.left), abs(c.right - box.right)) < 2 * slack]
    upwards = sorted((c for c in column if c.top <= box.top), key=lambda c: -c.top)
    for below, above in pairwise(upwards):
        if below.top - above.bottom > 2 * slack:
            break
        if above in headings:
            return True
    return False


def in_combs(cells: list[Box], headings: set[Box]) -> list[list[Box]]:
    """Each cell but the `headings`, by itself or with the rest of its comb."""
    groups: list[list[Box]] = []
    combs: list[list[Box]] = []
    for box in sorted(set(cells) - headings):
        if box.width > _COMB_SHAPE * box.height or _has_own_heading(box, cells, headings):
            groups.append([box])
        elif comb := next((each for each in combs if _continues(box, each[-1])), None):
            comb.append(box)
        else:
            combs.append([box])
    return groups + combs
