"""Pages of one form laid over each other: what they all have is print, and the rest is writing."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lstmcli.layout.forms.fields import align_picture, grey_view, reference_of
from lstmcli.layout.forms.shades import (
    Array,
    darkness,
    grid,
    grown,
    has_a_hole,
    paper_under,
    part,
    pieces_of,
    resized,
    runs,
    sampled,
    scale_to,
)
from lstmcli.page.picture import Picture

AREA = 2_000_000  # pixels of each page that are held
_STROKE = 21  # of those pixels; what is wider is shading
_LEAST_LINE = 35
_WIDEST_SHADING = 0.05  # of the page's longer side; what is wider is a shadow
_FULL_INK = 0.75
_PRINT = 0.2  # darkness
_PEN, _PENCIL = 0.35, 0.15  # darkness of writing: always enough, and enough on a clean page
_OF_PAGES = 0.7  # the share that must have a mark for it to be print; many write the same 1 or X
_UNSEEN = 0  # the level of what is beyond a page's picture


class Layers(NamedTuple):
    """Each is (height, width), in the first page's frame."""

    blank: Array  # the form, in grey
    is_print: Array
    pages: list[Array]  # in grey
    writing: list[Array]  # each page's


def _evenly_lit(grey: Array) -> Array:
    small = resized(grey, 0.25)
    paper = paper_under(small, round(_WIDEST_SHADING * max(small.shape)))
    lit = cv2.divide(grey, cv2.resize(paper, grey.shape[::-1]).clip(40), scale=255)
    # A soft photo's print is made as dark as a scan's.
    gain = np.clip(_FULL_INK / max(np.quantile(darkness(lit, _STROKE)[::3, ::3], 0.997), 0.1), 1, 2)
    even: Array = (255 - gain * (255 - lit)).clip(_UNSEEN + 1).astype(np.uint8)
    return even


def _quantile(pages: list[Array], is_seen: Array, share: float) -> Array:
    """Of each pixel's levels, among the pages that show it."""
    levels = np.sort(np.where(is_seen, pages, _UNSEEN), axis=0)
    count = is_seen.sum(axis=0, dtype=np.int16)
    chosen = len(pages) - count + np.minimum(share * count, count - 1).astype(np.int16)
    return np.take_along_axis(levels, chosen[None], 0).squeeze(0)


def _writing(pages: list[Array], shared: Array) -> Iterator[Array]:
    near_print = grown(1 - shared / np.float32(255), 2)
    for page in pages:
        extra = darkness(page, _STROKE) - 2 * near_print
        yield extra > np.clip(0.5 * np.quantile(extra[::3, ::3], 0.999), _PENCIL, _PEN)


def _lines(is_dark: Array) -> Array:
    """A thin line fades on some pages, so half of them are enough to show it."""
    labels, boxes, _ = pieces_of(runs(is_dark, _LEAST_LINE, 1) | runs(is_dark, 1, _LEAST_LINE))
    is_long: Array = np.array([False] + [max(b.width, b.height) > 3 * _LEAST_LINE for b in boxes])
    return np.take(is_long, labels)


def _ghosts(pages: list[Array], shared: Array, is_line: Array) -> Array:
    """Where most people write, their strokes coincide here and there. Unlike print, such a mark
    has other writing beside it on most pages."""
    beside: Array = np.sum([grown(each, 7) for each in _writing(pages, shared)], axis=0)
    labels, boxes, areas = pieces_of((darkness(shared, _STROKE) > _PENCIL) & ~is_line)

    def share_of_each(mask: Array) -> Array:
        return np.divide(np.bincount(labels[mask], minlength=len(areas) + 1)[1:], areas)

    is_ghost = share_of_each(beside >= max(2, 0.4 * len(pages))) > 0.25
    on_all = share_of_each(
        darkness(cv2.erode(np.max(pages, axis=0), np.ones((3, 3))), _STROKE) > _PENCIL
    )
    is_ghost |= (share_of_each(beside > 0) > 0.25) & (on_all < 0.5)
    for index in np.flatnonzero(is_ghost & (on_all > 0.5)):  # a box or a ring that most people tick
        is_ghost[index] = not has_a_hole(part(labels, boxes[index]) == index + 1)
    return grown(np.take(np.concatenate([[False], is_ghost]), labels), 2)


def _hull(is_print: Array) -> Array:
    """Around the print, with a margin. Beyond it may lie a desk, which each photo shows anew."""
    labels, _, areas = pieces_of(is_print)
    is_solid = np.concatenate([[False], areas > _STROKE * 3])[labels]
    hull = np.zeros(is_print.shape, np.uint8)
    if not is_solid.any():
        return np.ones_like(is_print)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(is_solid.astype(np.uint8))), 1)
    return grown(hull > 0, _LEAST_LINE)


class Stack:
    def __init__(self, first: Picture) -> None:
        self.size, grey = first.size, grey_view(first, 2 * AREA)
        self._reference = reference_of(grey, first.size, [])
        self._pages = [_evenly_lit(resized(grey, min(2, scale_to(AREA, grey))))]

    def __len__(self) -> int:
        return len(self._pages)

    def add(self, picture: Picture) -> None:
        """Raises `Error` if it is another form."""
        alignment, grey = align_picture(self._reference, picture), grey_view(picture, 2 * AREA)
        height, width = self._pages[0].shape
        on_form = (grid(width, height) + 0.5) * np.divide(self.size, [width, height]) - 0.5
        places = alignment.zoomed(*np.divide(grey.shape[::-1], picture.size)).on_page(on_form)
        is_seen = sampled(np.full_like(grey, 255), places, 0) == 255
        self._pages.append(_evenly_lit(sampled(grey, places)) * is_seen)

    def layers(self) -> Layers:
        is_seen = np.array(self._pages) != _UNSEEN
        pages = [np.where(page == _UNSEEN, 255, page).astype(np.uint8) for page in self._pages]
        # Pages lie a pixel apart here and there, so each one's marks are widened first.
        widened = [cv2.erode(page, np.ones((3, 3), np.uint8)) for page in pages]
        shared, usual = _quantile(widened, is_seen, _OF_PAGES), _quantile(pages, is_seen, 0.45)
        is_line = _lines(darkness(_quantile(widened, is_seen, 0.5), _STROKE) > _PRINT)
        usual = np.where(is_line, _quantile(pages, is_seen, 0.3), usual)
        shared = np.where(is_line, usual, np.where(_ghosts(pages, shared, is_line), 255, shared))
        blank = np.maximum(shared, usual)
        dark = darkness(blank, _STROKE)
        is_paper = _hull(
            (darkness(_quantile(widened, is_seen, 0.85), _STROKE) > _PEN)
            & (is_seen.sum(axis=0) > _OF_PAGES * len(pages))
        )
        writing = [each & is_paper for each in _writing(pages, shared)]
        return Layers(
            np.where(is_paper, blank, 255).astype(np.uint8),
            (dark > _PRINT) & is_paper,
            pages,
            writing,
        )
