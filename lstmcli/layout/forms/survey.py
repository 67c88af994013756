"""Where a stack shows its form's fields to be: wherever people wrote, out to the printed box."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from lstmcli.layout.forms.frames import lean
from lstmcli.layout.forms.printed import Print, in_combs
from lstmcli.layout.forms.shades import Array, grown, part, pieces_of, resized
from lstmcli.layout.forms.stack import Layers
from lstmcli.layout.regions import Crop, Region
from lstmcli.page.geometry import Box
from lstmcli.page.lines import LONGEST_LINE
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture, picture_of

# Lengths are in heights of the form's own letters.
_LEAST_MARK, _LARGEST_MARK = 0.7, 12  # of a piece of writing; a larger one is a fold or an edge
_TALLEST_BOX = 7  # a taller cell is a part of the page, and its writing is found by itself
_WRITING_GAP = 3  # within one field
_REACH, _MARGIN = 2, 0.6  # from writing to the print that bounds it; and without any such print
_LABEL_ABOVE, _LABEL_AFTER = 2.5, 2.5  # the furthest that a field's own label is
_DARKEST_PAPER = 100  # of 255
_SAMPLES = 5
_OF_PAGES = 0.2  # the share that must be written on at a place with no box


@dataclass(frozen=True)
class Offer:
    """A field that the form may have."""

    box: Box
    comb: int | None = None
    is_small: bool = False  # and square, as a box for a tick is
    # Its printed labels, the likeliest first. Then its column's heading, to tell equals apart.
    labels: tuple[Crop, ...] = ()
    headings: tuple[Crop, ...] = ()
    samples: tuple[Crop, ...] = ()  # of what was written in it
    may_be_a_label: bool = False  # its sample may be the form's own print


class _Mark(NamedTuple):
    page: int
    box: Box


def _around(boxes: Iterable[Box]) -> Box:
    edges = np.array(list(boxes))
    return Box(*edges[:, :2].min(axis=0).tolist(), *edges[:, 2:].max(axis=0).tolist())


def _holds(box: Box, other: Box) -> bool:
    """Its middle."""
    x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
    return box.left <= x < box.right and box.top <= y < box.bottom


def _is_on_paper(box: Box, grey: Array) -> bool:
    """And not in a black bar."""
    return bool(np.quantile(part(grey, box), 0.7) > _DARKEST_PAPER)


def _marks(writing: list[Array], printed: Print) -> Iterator[_Mark]:
    for page, mask in enumerate(writing):
        _, boxes, areas = pieces_of(grown(mask, 1))
        for box, area in zip(boxes, areas, strict=True):
            is_sized = _LEAST_MARK < box.height / printed.letter < _LARGEST_MARK
            if is_sized and area > 4 * max(box.width, box.height):
                yield _Mark(page, box)


def _in_boxes(printed: Print, grey: Array, marks: list[_Mark]) -> Iterator[Offer]:
    """If no writing can be told from the print, as on one page alone, every box is offered."""
    is_alone = not marks
    cells = [box for box in printed.cells() if box.height < _TALLEST_BOX * printed.letter]
    cells += [
        box
        for box in printed.small_boxes(rings=not is_alone)
        if not any(_holds(cell, box) and cell.width < 1.5 * box.width for cell in cells)
    ]
    cells = [box for box in cells if _is_on_paper(box, grey)]
    written = {box for box in cells if any(_holds(box, mark.box) for mark in marks)}
    with_text = {box for box in cells if printed.has_text(box)}
    # Those that are written in have their label inside them, and their writing is found by itself.
    headings = {box for box in with_text if not is_alone or box.width > 1.5 * box.height}
    for group in in_combs(cells, headings) + [[box] for box in sorted(headings) if is_alone]:
        if is_alone or written.intersection(group):
            box = _around(group)
            is_small = max(box.width, box.height) < min(3 * printed.letter, 1.4 * box.height)
            yield Offer(box, len(group) if len(group) > 1 else None, is_small)


def _out_to_the_print(box: Box, printed: Print) -> Box:
    reach, edges = round(_REACH * printed.letter), list(box)
    left, top, right, bottom = box.grown(-min(3, box.width // 3), -min(3, box.height // 3))
    beyond = [
        part(printed.mask, Box(left - reach, top, left, bottom)).mean(axis=0)[::-1],
        part(printed.mask, Box(left, top - reach, right, top)).mean(axis=1)[::-1],
        part(printed.mask, Box(right, top, right + reach, bottom)).mean(axis=0),
        part(printed.mask, Box(left, bottom, right, bottom + reach)).mean(axis=1),
    ]
    for side, (start, shares) in enumerate(zip((left, top, right, bottom), beyond, strict=True)):
        found = np.flatnonzero(shares > 0.15)
        distance = int(found[0]) if len(found) else round(_MARGIN * printed.letter)
        edges[side] = start + (distance if side > 1 else -distance)
    left, right = printed.line_under(Box(*edges))
    return Box(left, edges[1], right, edges[3])


def _in_the_open(printed: Print, marks: list[_Mark], pages: int) -> Iterator[Offer]:
    """The marks of all the pages that stand in a row, with no line between them."""
    bands, gap = np.zeros(printed.mask.shape, bool), round(_WRITING_GAP * printed.letter / 2)
    for _, box in marks:
        part(bands, box.grown(gap, -box.height / 2 + 0.2 * printed.letter))[:] = True
    labels = pieces_of(bands & ~grown(printed.walls, 1))[0]
    rows: dict[int, list[_Mark]] = {}
    for mark in marks:
        label = labels[(mark.box.top + mark.box.bottom) // 2, (mark.box.left + mark.box.right) // 2]
        rows.setdefault(int(label), []).append(mark)
    for label, row in rows.items():
        if label and len({mark.page for mark in row}) >= _OF_PAGES * pages:
            whole = _around(mark.box for mark in row)
            tops, bottoms = np.array([mark.box[1::2] for mark in row]).T
            usual = whole._replace(
                top=int(np.quantile(tops, 0.15)), bottom=int(np.quantile(bottoms, 0.8))
            )
            yield Offer(_out_to_the_print(usual, printed))


def _area(offer: Offer) -> int:
    return offer.box.width * offer.box.height


def _with_notches(offer: Offer, printed: Print) -> Offer:
    found = None if offer.comb else printed.notches_under(offer.box)
    return Offer(*found) if found else offer


def _without_repeats(offers: Iterable[Offer]) -> list[Offer]:
    kept: list[Offer] = []
    for offer in offers:
        if min(offer.box.width, offer.box.height) >= 8 and not any(
            _holds(o.box, offer.box) for o in kept
        ):
            kept.append(offer)
    return kept


def _in_reading_order(offers: list[Offer]) -> list[Offer]:
    rows: list[list[Offer]] = []
    for offer in sorted(offers, key=lambda each: each.box.top + each.box.bottom):
        if rows and (offer.box.top + offer.box.bottom) / 2 < rows[-1][0].box.bottom:
            rows[-1].append(offer)
        else:
            rows.append([offer])
    return [offer for row in rows for offer in sorted(row, key=lambda each: each.box.left)]


def _as_crop(blank: Picture, box: Box) -> Crop:
    ink, step = np.ones((1, 1), np.float32), np.ones(3, np.float32)
    return Crop(Region(box), blank, [Line(ink, ink, box, box, step, is_cut=False, is_dust=False)])


def _labelled(offer: Offer, phrases: list[Box], blank: Picture, letter: float) -> Offer:
    """A label may be before the field, just above it, or after a box for a tick."""
    box = offer.box
    beside = [
        p
        for p in phrases
        if box.top - letter / 2 < (p.top + p.bottom) / 2 < box.bottom + letter / 2
    ]
    before = sorted(
        (p for p in beside if p.left < box.left), key=lambda p: (box.left - p.right) / 8 + p.top
    )
    before.sort(key=lambda p: box.left - p.right > 4 * letter)
    after = [
        p for p in beside if offer.is_small and 0 <= p.left - box.right < _LABEL_AFTER * letter
    ]
    over = [
        p for p in phrases if p.bottom <= box.top + 2 and p.left < box.right and p.right > box.left
    ]
    above = sorted(over, key=lambda p: -p.bottom)[:1]
    just_above = [p for p in above if box.top - p.bottom < _LABEL_ABOVE * letter]
    is_close = before and box.left - before[0].right < 4 * letter
    is_own = just_above and abs(above[0].left - box.left) < letter and not is_close
    labels = after + just_above * bool(is_own) + before[:3] + above
    crops = [_as_crop(blank, each) for each in labels]
    return replace(offer, labels=tuple(crops), headings=tuple(crops[len(crops) - len(above) :]))


def _with_samples(offer: Offer, marks: list[_Mark], pages: list[Picture], printed: Print) -> Offer:
    box = offer.box
    if not marks:
        left, top, width, height = cv2.boundingRect(
            part(printed.text, inner := box.grown(-4, -4)).astype(np.uint8)
        )
        text = Box(
            inner.left + left, inner.top + top, inner.left + left + width, inner.top + top + height
        )
        samples = [_as_crop(pages[0], text)] if printed.has_text(box) else []
    else:
        own = groupby((mark for mark in marks if _holds(box, mark.box)), lambda mark: mark.page)
        samples = [
            _as_crop(pages[n], _around(m.box for m in row)) for n, row in islice(own, _SAMPLES)
        ]
    samples = [
        each for each in samples if each.region.box.width < LONGEST_LINE * each.region.box.height
    ]
    return replace(offer, samples=tuple(samples), may_be_a_label=not marks)


def survey(layers: Layers, size: tuple[int, int]) -> list[Offer]:
    """In reading order, with boxes in the pixels of a form of that `size`."""
    small = resized(layers.is_print.astype(np.float32), 0.5)
    height, width = layers.blank.shape
    axes = np.array([[1, lean(small.T)], [lean(small), 1]])
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) @ np.linalg.inv(axes).T
    to_form = np.column_stack([axes, axes @ corners.min(axis=0)])
    whole = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()

    def straight(image: Array, outside: int = 0) -> Array:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, to_form, whole, None, flags, cv2.BORDER_CONSTANT, [outside])

    printed = Print(straight(layers.is_print * np.uint8(255)) > 40)
    grey = straight(layers.blank, 255)
    marks = list(_marks([straight(each * np.uint8(255)) > 100 for each in layers.writing], printed))
    boxed = sorted(_in_boxes(printed, grey, marks), key=_area)
    loose = [mark for mark in marks if not any(_holds(each.box, mark.box) for each in boxed)]
    unboxed = sorted(_in_the_open(printed, loose, len(layers.writing)), key=_area, reverse=True)
    offers = _without_repeats(_with_notches(offer, printed) for offer in boxed + unboxed)
    blank = picture_of(Image.fromarray(grey))
    phrases = [box for box in printed.phrases() if box.width < LONGEST_LINE * box.height]
    phrases = [box for box in phrases if _is_on_paper(box, grey)]
    pages = [picture_of(Image.fromarray(straight(each, 255))) for each in layers.pages]
    found = []
    for offer in _in_reading_order(offers):
        outline = np.array(offer.box)[[[0, 1], [2, 1], [2, 3], [0, 3]]] @ axes.T + to_form[:, 2]
        box = Box.around(outline * size / [width, height], size)
        offer = _with_samples(offer, marks, pages, printed)
        found.append(replace(_labelled(offer, phrases, blank, printed.letter), box=box))
    return found
