"""A field as the form has it: how it leans, what is printed in it, and the lines around it."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from lstmcli.inputs.templates import FieldSpec
from lstmcli.layout.forms.shades import INK, Array, darkness, grid, grown, paper_under, sampled
from lstmcli.page.geometry import Box, Quad

# Lengths are in the pixels of a field's crop.
STROKE = 13  # what is wider is shading
_HEIGHT, _TALLEST = 48, 80  # of a field; and of a tall one
_MOST_AREA, _LONGEST_SIDE = 250_000, 4000
_MARGINS = (1.0, 0.4)  # across and down, in heights of the field; writing spills over its box
_NEAR = 0.25  # of a box's side; a line may lie so far from where the template has its edge
_WHOLE_LINE = 0.7  # of its length must be dark
_LINE_DARKNESS = 0.1
_SLACK = 2  # between a line on the form and the same on a page
_STEEPEST = 30  # degrees, of the form's own lines


class Ruling(NamedTuple):
    """A printed line, as the rows or the columns that it covers."""

    start: int
    end: int


@dataclass(frozen=True)
class Frame:
    spec: FieldSpec
    to_form: Array  # (2, 3): from the crop's pixels to the form's
    inner: Box  # the field, in its crop
    dark: Array  # the form's own crop
    levels: tuple[Ruling, ...]
    uprights: tuple[Ruling, ...]
    edges: tuple[float, ...]  # the columns that part a comb's boxes, and its two ends

    @cached_property
    def shading(self) -> float:
        """The darkness that a watermark or a tint in the form's paper may reach."""
        paper = self.dark[~grown(self.dark > INK, 3)]
        return min(3 * float(np.quantile(paper, 0.9)), 0.2) if paper.size else 0

    def places(self) -> Array:
        """(height, width, 2): where each pixel of the crop is on the form."""
        return cv2.transform(grid(*self.dark.shape[::-1]), self.to_form)

    def outline(self) -> Quad:
        corners = np.array(self.inner, float)[[[0, 1], [2, 1], [2, 3], [0, 3]]] - 0.5
        return np.asarray(corners @ self.to_form[:, :2].T + self.to_form[:, 2])


def lean(dark: Array) -> float:
    """The slope, down over across, along which the print adds up to the sharpest lines."""
    ys, xs = np.nonzero(dark > _LINE_DARKNESS)
    weights = dark[ys, xs]

    def sharpness(degrees: float) -> float:
        rows = ys - xs * math.tan(math.radians(degrees)) + dark.shape[1]
        below, share = rows.astype(int), rows % 1
        size = len(dark) + 2 * dark.shape[1]
        sums = np.bincount(below, weights * (1 - share), size) + np.bincount(
            below + 1, weights * share, size
        )
        return float((np.diff(np.convolve(sums, [1, 2, 1])) ** 2).sum())

    best = max(sorted(np.arange(-_STEEPEST, _STEEPEST + 1.0), key=abs), key=sharpness)
    best = max((best + step for step in sorted(np.arange(-0.8, 0.9, 0.2), key=abs)), key=sharpness)
    return math.tan(math.radians(best))


def _axes(form_dark: Array, box: Box, scale: float, level: float, upright: float) -> Array:
    """(2, 2): a step across and a step down, along the form's lines near `box`."""
    reach = max(2.5 * min(box.width, box.height), 90 / scale)
    left, top, right, bottom = (max(0, round(scale * edge)) for edge in box.grown(reach, reach))
    near = form_dark[top:bottom, left:right]
    # Writing leans too, so a slope far from the whole form's is not believed.
    across, down = (
        own if abs(own - usual) < 0.12 else usual
        for own, usual in [(lean(near), level), (lean(near.T), upright)]
    )
    return np.array([[1, down], [across, 1]])


def _size_within(box: Box, axes: Array) -> Array:
    """Of the leaning field that `box` is drawn around."""
    sides = np.array([box.width, box.height], float)
    size: Array = np.maximum(np.linalg.solve(np.abs(axes), sides), 0.4 * sides)
    return size


def _lines(
    dark: Array, start: int, end: int, expected: Array, near: float, is_long: bool
) -> tuple[Ruling, ...]:
    """The rows that are dark from column `start` to `end`. Unless it is too long to be writing, a
    line counts only `near` where one is `expected`, or outside those places."""
    cover = (grown(dark[:, start:end], 0, 1) > _LINE_DARKNESS).mean(axis=1)
    steps = np.flatnonzero(np.diff(cover >= _WHOLE_LINE, prepend=False, append=False))
    lines = [Ruling(int(a), int(b)) for a, b in steps.reshape(-1, 2) if b - a <= STROKE]
    middles = np.array([(line.start + line.end) / 2 for line in lines])
    kept = (middles < expected[0]) | (middles > expected[-1]) | is_long
    for place in expected if lines else ():
        nearest = np.abs(middles - place).argmin()
        kept[nearest] |= abs(middles[nearest] - place) <= near
    return tuple(line for line, is_kept in zip(lines, kept, strict=True) if is_kept)


def frames_of(
    fields: list[FieldSpec], form: Array, size: tuple[int, int], small_dark: Array
) -> list[Frame]:
    """`form` is a grey picture of it, and `small_dark` its working copy."""
    scale, slopes = small_dark.shape[1] / size[0], (lean(small_dark), lean(small_dark.T))
    return [
        _frame(
            field,
            form,
            form.shape[1] / size[0],
            scale,
            _axes(small_dark, Box(*field.box), scale, *slopes),
        )
        for field in fields
    ]


def _frame(
    field: FieldSpec, form: Array, form_scale: float, page_zoom: float, axes: Array
) -> Frame:
    box = Box(*field.box)
    sides = _size_within(box, axes)
    # A tall box may hold small writing, which must not be shrunk much.
    zoom = max(_HEIGHT / sides[1], min(_TALLEST / sides[1], 1.4 * page_zoom), 0.8 * page_zoom)
    zoom = min(zoom, math.sqrt(_MOST_AREA / sides.prod()), _LONGEST_SIDE / sides.max())
    width, height = (max(1, round(side * zoom)) for side in sides)
    unit = _HEIGHT if field.comb else np.clip(height, _HEIGHT, _TALLEST)
    left, top = (round(margin * unit) for margin in _MARGINS)
    # The ink finder takes multiples of 8.
    whole = np.array([(width + 2 * left + 7) // 8 * 8, (height + 2 * top + 7) // 8 * 8])
    inner = Box(left, top, left + width, top + height)
    middle, own_middle = (np.add(each[:2], each[2:]) / 2 - 0.5 for each in (box, inner))
    to_form = np.column_stack([axes / zoom, middle - axes @ own_middle / zoom])
    places = (cv2.transform(grid(*whole), to_form) + 0.5) * form_scale - 0.5
    dark = darkness(_sampled_smoothly(form, places, form_scale / zoom), STROKE)
    edges = np.linspace(inner.left, inner.right, (field.comb or 1) + 1)
    near = _NEAR * min(edges[1] - edges[0], 1.5 * height)
    levels = _lines(
        dark,
        inner.left,
        inner.right,
        np.array([top, inner.bottom]),
        _NEAR * height,
        width > 2.5 * height,
    )
    uprights = _lines(dark.T, top, inner.bottom, edges, near, False)
    for index, edge in enumerate(edges):
        found = [sum(line) / 2 for line in uprights if abs(sum(line) / 2 - edge) <= near]
        edges[index] = min(found, key=lambda x: abs(x - edge), default=edge)
    return Frame(field, to_form, inner, dark, levels, uprights, tuple(edges.tolist()))


def _sampled_smoothly(image: Array, places: Array, step: float) -> Array:
    left, top, right, bottom = Box.around(places, image.shape[::-1]).grown(4, 4)
    left, top = max(left, 0), max(top, 0)
    part = cv2.GaussianBlur(image[top:bottom, left:right], (0, 0), max(0.1, 0.4 * (step - 1)))
    return sampled(part, places - np.array([left, top], np.float32))


def _on_page(line: Ruling, dark: Array) -> Ruling:
    """A page's copy of the line may be bolder, or a little to one side. `dark` is cut to the
    field's length."""
    profile, start = np.quantile(dark, 0.35, axis=1), max(0, line.start - _SLACK)
    peak = start + int(profile[start : line.end + _SLACK].argmax())
    if profile[peak] < _LINE_DARKNESS / 2:
        return line
    is_gap = profile < max(0.12 * profile[peak], _LINE_DARKNESS / 3)
    before, after = np.flatnonzero(is_gap[:peak]), np.flatnonzero(is_gap[peak:])
    start, end = before[-1] if len(before) else 0, peak + after[0] + 1 if len(after) else len(dark)
    return Ruling(max(int(start), line.start - 2 * _SLACK), min(int(end), line.end + 2 * _SLACK))


def _without(photo: Array, paper: Array, line: Ruling) -> None:
    """Only what is dark on both sides of the line stays, which is the strokes that cross it."""
    reach = (line.end - line.start + 1) // 2
    beside = photo[[max(0, line.start - 1), min(line.end, len(photo) - 1)]]
    crossing = cv2.erode(beside, np.ones((1, 2 * reach + 1), np.uint8)).max(axis=0)
    bare = paper[(line.start + line.end) // 2]
    is_stroke = (crossing < (1 - _LINE_DARKNESS) * bare).any(axis=-1, keepdims=True)
    crossing = np.where(is_stroke, crossing, bare)
    photo[line.start : line.end] = np.maximum(photo[line.start : line.end], crossing)


def without_lines(photo: Array, frame: Frame) -> Array:
    """A page's RGB crop of the field, with the form's lines rubbed out."""
    dark, clean = darkness(photo, STROKE), photo.copy()
    paper = paper_under(photo, STROKE)
    left, top, right, bottom = frame.inner
    levels = [_on_page(line, dark[:, left:right]) for line in frame.levels]
    uprights = [_on_page(line, dark[top:bottom].T) for line in frame.uprights]
    for line in levels:
        _without(clean, paper, line)
    for line in uprights:
        _without(clean.transpose(1, 0, 2), paper.transpose(1, 0, 2), line)
    for level, upright in product(levels, uprights):  # each took the other for a stroke
        rows, columns = (
            slice(max(0, a - (b - a) // 2), b + (b - a) // 2 + 1) for a, b in (level, upright)
        )
        clean[rows, columns] = paper[rows, columns]
    return clean
