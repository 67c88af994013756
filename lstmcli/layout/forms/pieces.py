"""Which pieces of the ink in a field's crop are its own writing."""

from collections.abc import Sequence

import cv2
import numpy as np

from lstmcli.layout.forms.frames import STROKE, Frame
from lstmcli.layout.forms.shades import FAINT_INK, INK, Array, darkness, grown, part, pieces_of
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap
from lstmcli.page.marks import Line

_WRITING = 0.3  # the ink finder's chance
_FAINTEST, _FAINTER = 0.06, 0.25  # the darkness of writing; and as a share of its darkest
# Shares of a piece of ink that lies in the field.
_WHOLLY_OWN, _MOSTLY_OWN, _OWN, _ASTRIDE = 0.95, 0.62, 0.5, 0.25
_ON_THE_FORM = 0.85  # of its pixels; a piece that the form has too may be print
# Shares of the writing's height.
_NEXT_CHARACTER = 0.7
_SPECK = 0.3
LOWEST_WRITING = 8  # pixels


class Pieces:
    """The connected pieces of a crop's ink."""

    def __init__(self, ink: InkMap, frame: Frame) -> None:
        self.labels: Array
        count, self.labels, facts, _ = cv2.connectedComponentsWithStats(
            (ink.writing > _WRITING).astype(np.uint8)
        )
        self.lefts, self.tops, self.widths, self.heights, self.areas = facts.T
        self.rights, self.bottoms = self.lefts + self.widths, self.tops + self.heights
        left, top, right, bottom = frame.inner
        self.inside = (
            np.bincount(self.labels[top:bottom, left:right].ravel(), minlength=count) / self.areas
        )
        self.inside[0] = 0  # the paper
        self.on_form = self.share_in(grown(frame.dark > FAINT_INK, 1))

    def share_in(self, mask: Array) -> Array:
        shares: Array = np.bincount(self.labels[mask], minlength=len(self.areas)) / self.areas
        return shares


def traces_of_lines(writing: Array, clean: Array, frame: Frame) -> Array:
    """The ink finder sees the faintest mark on bare paper, such as a watermark, or what
    rubbing out has left."""
    labels, boxes, areas = pieces_of(writing > _WRITING)
    peaks = np.zeros(len(boxes) + 1, np.float32)
    np.maximum.at(peaks, labels[labels > 0], darkness(clean, 2 * STROKE)[labels > 0])
    darkest = part(peaks[labels], frame.inner).max()
    is_trace = peaks < max(_FAINTEST, min(_FAINTER * darkest, FAINT_INK), frame.shading)
    is_ruled = np.zeros(labels.shape, bool)
    for line in frame.uprights:
        is_ruled[:, max(0, line.start - 3) : line.end + 3] = True
    at_uprights = np.bincount(labels[is_ruled], minlength=len(peaks))[1:]
    for line in frame.levels:
        is_ruled[max(0, line.start - 3) : line.end + 3] = True
    is_on_a_line = np.bincount(labels[is_ruled], minlength=len(peaks))[1:] > _ON_THE_FORM * areas
    is_point = np.array([max(box.width, box.height) < STROKE for box in boxes], bool) & (
        peaks[1:] > INK
    )
    is_trace[1:] |= is_on_a_line & ~(is_point & (at_uprights < areas / 2))
    return grown(is_trace[labels] & (labels > 0), 1)


def own_pieces(pieces: Pieces, frame: Frame, is_taken: Array) -> Array:
    """Those that lie in the field, and the rest of their number: what hangs over its top or
    bottom, or runs on past an open side. `is_taken` marks where the crop shows other fields."""
    own: Array = pieces.inside >= _OWN
    if not own.any() or frame.spec.comb:
        return own
    left, top, right, bottom = frame.inner
    off_centre = np.abs(pieces.tops + pieces.bottoms - top - bottom) / (bottom - top)
    main = np.argmax(own * pieces.areas * (1.05 - off_centre.clip(0, 1)) ** 2)
    height = pieces.heights[main]
    level = np.minimum(pieces.bottoms, pieces.bottoms[main]) - np.maximum(
        pieces.tops, pieces.tops[main]
    )
    own &= (level > 0) | (pieces.inside > _WHOLLY_OWN)  # and not a tail from the row above
    middles = pieces.lefts + pieces.widths / 2
    is_free = (pieces.on_form < _OWN) & (pieces.share_in(is_taken) < _OWN)
    for line in frame.uprights:
        is_free &= (middles < line.start) == ((left + right) / 2 < line.start)
    is_free |= (middles > left) & (middles < right) & (pieces.widths < 2 * height)
    is_free &= level > 0.35 * np.minimum(pieces.heights, height)
    while True:
        gaps = np.maximum(
            pieces.lefts - pieces.rights[own].max(), pieces.lefts[own].min() - pieces.rights
        )
        if not (joining := is_free & ~own & (gaps < _NEXT_CHARACTER * height))[1:].any():
            return own
        own[1:] |= joining[1:]


def is_astride(pieces: Pieces, own: Array, lines: Sequence[Line]) -> bool:
    """Some writing is as much the next field's as this one's, or runs on out of the crop."""
    height = lines[0].height if lines else 2 * LOWEST_WRITING
    is_large = (
        (pieces.heights > 0.6 * height) & (pieces.widths > 2) & (pieces.on_form < _ON_THE_FORM)
    )
    is_cut = own & (np.minimum(pieces.lefts, pieces.labels.shape[1] - pieces.rights) < 0.1 * height)
    is_half_in = (
        own.any() and np.average(pieces.inside[own], weights=pieces.areas[own]) < _MOSTLY_OWN
    )
    is_beside = (
        (pieces.tops < lines[0].box.bottom) & (pieces.bottoms > lines[0].box.top) if lines else True
    )
    is_shared = ~own & (pieces.inside > _ASTRIDE) & is_beside
    return bool(is_half_in or (is_large & (is_cut | is_shared)).any())


def are_dirt(pieces: Pieces, own: Array) -> Array:
    """Specks above or below a comb's digits, or at its ends, such as a line's corner leaves."""
    is_large = own & (
        np.maximum(pieces.widths, pieces.heights) > _SPECK * pieces.heights[own].max()
    )
    is_within = (pieces.bottoms > pieces.tops[is_large].min()) & (
        pieces.tops < pieces.bottoms[is_large].max()
    )
    is_within &= (pieces.rights > pieces.lefts[is_large].min() - 3) & (
        pieces.lefts < pieces.rights[is_large].max() + 3
    )
    dirt: Array = ~is_large & ~is_within
    return dirt


def as_line(writing: Array, like: Line) -> Line:
    left, top, width, height = cv2.boundingRect((writing > _WRITING).astype(np.uint8))
    box = Box(left, top, left + width, top + height)
    ink = part(writing, box)
    return Line(ink, ink, box, box, like.ink_to_paper, is_cut=False, is_dust=False)


def comb_boxes(
    pieces: Pieces, own: Array, ink: InkMap, frame: Frame, like: Line
) -> list[Line | None]:
    """A piece goes to the box that has most of it, unless it is two digits that touch."""
    edges, found = np.array(frame.edges), []
    box_at = np.searchsorted(edges[1:-1], np.arange(ink.writing.shape[1]) + 0.5) + np.zeros_like(
        pieces.labels
    )
    shares = np.array([pieces.share_in(box_at == index) for index in range(len(edges) - 1)])
    is_double = (shares.max(axis=0) < 0.7) & (pieces.widths > 1.2 * np.diff(edges).mean())
    box_at = np.where(is_double[pieces.labels], box_at, shares.argmax(axis=0)[pieces.labels])
    for index in range(len(edges) - 1):
        mask = own[pieces.labels] & (box_at == index)
        is_written = max(cv2.boundingRect(mask.astype(np.uint8))[2:]) > _SPECK * like.height
        found.append(as_line(ink.writing * grown(mask, 1), like) if is_written else None)
    return found


def may_be_print(line: Line, frame: Frame) -> bool:
    left, top, right, bottom = line.box
    on_form = grown(frame.dark > FAINT_INK, 1)[top:bottom, left:right][line.ink > _WRITING]
    is_small = line.height < min(frame.inner.height, line.box.width / 0.75) / 2
    return bool(is_small and on_form.mean() > _ON_THE_FORM)
