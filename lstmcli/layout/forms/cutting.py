"""Cutting each field out of its page, straight, and with only its own writing."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image, ImageOps

from lstmcli import reasons
from lstmcli.layout.forms.alignment import sampled
from lstmcli.layout.forms.fields import FormLayout, PreparedForm
from lstmcli.layout.forms.frames import STROKE, Frame, without_lines
from lstmcli.layout.forms.shades import (
    FAINT_INK,
    INK,
    Array,
    darkness,
    grown,
    paper_under,
    part,
    pieces_of,
)
from lstmcli.layout.regions import Crop, FieldCrop, Marking, Region
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap, find_ink
from lstmcli.page.lines import LONGEST_LINE
from lstmcli.page.marks import Line, find_lines
from lstmcli.page.picture import Picture, picture_of

_BATCH = 64  # fields
_WRITING = 0.3  # the ink finder's chance
_FAINTEST, _FAINTER = 0.06, 0.25  # the darkness of writing; and as a share of its darkest
# Shares of a piece of ink that lies in the field.
_WHOLLY_OWN, _MOSTLY_OWN, _OWN, _ASTRIDE = 0.95, 0.62, 0.5, 0.25
_ON_THE_FORM = 0.85  # of its pixels; a piece that the form has too may be print
# Shares of the writing's height.
_NEXT_CHARACTER = 0.7
_SPECK = 0.3
_RIVAL = 0.5  # a line that is lower is small print
_LOWEST_WRITING = 8  # pixels


class _Pieces:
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


def _straight(picture: Picture, places: Array) -> Array:
    """The RGB pixels at `places`."""
    box = Box.around(np.concatenate([places[[0, -1]] - 2, places[[0, -1]] + 3]), picture.size)
    step = math.sqrt(abs(np.linalg.det(np.array([places[0, 1], places[1, 0]]) - places[0, 0])))
    size = [max(1, round(side * min(1.5 / step, 2))) for side in (box.width, box.height)]
    part = np.asarray(picture.resized(box, (size[0], size[1])))
    within = (places + 0.5 - box[:2]) * np.divide(size, [box.width, box.height]) - 0.5
    return sampled(part, within.astype(np.float32))


def _marking(photo: Array, frame: Frame) -> Marking:
    left, top, right, bottom = inner = frame.inner
    dark = darkness(photo, min(inner.width, inner.height, 100))  # a ring may be filled in
    is_ink = dark > np.maximum(1.5 * FAINT_INK, 0.4 * grown(dark, 3))  # pencil, but no halo
    is_new = is_ink & ~grown(frame.dark > FAINT_INK, 2)
    middle = inner.grown(-inner.width / 4, -inner.height / 4)
    _, labels, facts, _ = cv2.connectedComponentsWithStats(is_ink.astype(np.uint8))
    central = labels[middle.top : middle.bottom + 1, middle.left : middle.right + 1]
    sizes = facts[np.unique(central[central > 0]), 2:4] / [inner.width, inner.height]
    is_small = sizes.max(initial=0) < 0.55
    return Marking(
        float(is_new[top:bottom, left:right].mean()), float((central > 0).mean()), is_small
    )


def _traces_of_lines(writing: Array, clean: Array, frame: Frame) -> Array:
    """The ink finder sees the faintest mark on bare paper, and so what rubbing out has left."""
    labels, boxes, areas = pieces_of(writing > _WRITING)
    peaks = np.zeros(len(boxes) + 1, np.float32)
    np.maximum.at(peaks, labels[labels > 0], darkness(clean, 2 * STROKE)[labels > 0])
    is_trace = peaks < np.clip(
        _FAINTER * part(peaks[labels], frame.inner).max(), _FAINTEST, FAINT_INK
    )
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


def _own_pieces(pieces: _Pieces, frame: Frame, is_taken: Array) -> Array:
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


def _is_astride(pieces: _Pieces, own: Array, lines: Sequence[Line]) -> bool:
    """Some writing is as much the next field's as this one's, or runs on out of the crop."""
    height = lines[0].height if lines else 2 * _LOWEST_WRITING
    is_large = (
        (pieces.heights > 0.6 * height) & (pieces.widths > 2) & (pieces.on_form < _ON_THE_FORM)
    )
    is_cut = own & ((pieces.lefts == 0) | (pieces.rights == pieces.labels.shape[1]))
    is_half_in = (
        own.any() and np.average(pieces.inside[own], weights=pieces.areas[own]) < _MOSTLY_OWN
    )
    is_beside = (
        (pieces.tops < lines[0].box.bottom) & (pieces.bottoms > lines[0].box.top) if lines else True
    )
    is_shared = ~own & (pieces.inside > _ASTRIDE) & is_beside
    return bool(is_half_in or (is_large & (is_cut | is_shared)).any())


def _are_dirt(pieces: _Pieces, own: Array) -> Array:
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


def _as_line(writing: Array, like: Line) -> Line:
    left, top, width, height = cv2.boundingRect((writing > _WRITING).astype(np.uint8))
    box, ink = (
        Box(left, top, left + width, top + height),
        writing[top : top + height, left : left + width],
    )
    return Line(ink, ink, box, box, like.ink_to_paper, is_cut=False, is_dust=False)


def _comb_boxes(
    pieces: _Pieces, own: Array, ink: InkMap, frame: Frame, like: Line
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
        found.append(_as_line(ink.writing * grown(mask, 1), like) if is_written else None)
    return found


def _painted_over(photo: Array, paper: Array, mask: Array) -> Picture:
    return picture_of(Image.fromarray(np.where(mask[..., None], paper, photo)))


def _number_crop(crop: FieldCrop, photo: Array, frame: Frame, is_taken: Array) -> FieldCrop:
    clean = without_lines(photo, frame)
    height, width = clean.shape[:2]
    ink = find_ink(
        picture_of(Image.fromarray(clean)), Box(0, 0, width, height), area=width * height
    )
    writing: Array = cv2.resize(ink.writing, (width, height))
    ink = InkMap(writing, clean.astype(np.float32), ink.shown)
    ink = ink._replace(writing=writing * ~_traces_of_lines(writing, clean, frame))
    pieces = _Pieces(ink, frame)
    own = _own_pieces(pieces, frame, is_taken)
    is_own = grown(own[pieces.labels], 1)
    ink = ink._replace(writing=ink.writing * is_own)
    lines = [
        line
        for line in find_lines(ink)
        if not line.is_dust and _LOWEST_WRITING <= line.height > line.box.width / LONGEST_LINE
    ]
    doubts = crop.region.doubts + (reasons.ASTRIDE,) * _is_astride(pieces, own, lines)
    crop = replace(crop, region=replace(crop.region, doubts=doubts))
    if not lines:
        return crop
    boxes: list[Line | None] = []
    if frame.spec.comb:
        own &= ~_are_dirt(pieces, own)
        lines = [_as_line(ink.writing * grown(own[pieces.labels], 1), lines[0])]
        boxes = _comb_boxes(pieces, own, ink, frame, lines[0])
    lines = [line for line in lines if line.height >= _RIVAL * lines[0].height]
    is_foreign = grown((pieces.labels > 0) & ~own[pieces.labels], 2) & ~is_own
    paper = paper_under(clean, STROKE)
    return replace(
        crop,
        picture=_painted_over(clean, paper, is_foreign),
        as_printed=_painted_over(photo, paper, is_foreign),
        lines=lines,
        boxes=boxes,
        may_be_print=[_may_be_print(line, frame) for line in lines],
    )


def _may_be_print(line: Line, frame: Frame) -> bool:
    left, top, right, bottom = line.box
    on_form = grown(frame.dark > FAINT_INK, 1)[top:bottom, left:right][line.ink > _WRITING]
    is_small = line.height < min(frame.inner.height, line.box.width / 0.75) / 2
    return bool(is_small and on_form.mean() > _ON_THE_FORM)


def _jpeg(photo: Array, frame: Frame) -> bytes:
    around = frame.inner.grown(10, 8)
    image, saved = Image.fromarray(photo).crop(around), io.BytesIO()
    # A photo's grey paper would be hard to read on a white sheet.
    image = (
        ImageOps.autocontrast(image, (0, 5), preserve_tone=True)
        if darkness(photo, STROKE).max() > INK / 2
        else image
    )
    image.save(saved, "JPEG", quality=88)
    return saved.getvalue()


def _cut(
    picture: Picture, layout: FormLayout, region: Region, frame: Frame, others: Array
) -> FieldCrop:
    """`others` (count, 4, 2) are the outlines of all the fields, on the form."""
    if region.box.width == 1 or region.box.height == 1:
        return FieldCrop(region)
    photo = _straight(picture, layout.alignment.on_page(frame.places()))
    crop = FieldCrop(region, thumbnail=_jpeg(photo, frame), marking=_marking(photo, frame))
    if frame.spec.kind != "number":
        return crop
    corners = (
        cv2.transform(others, cv2.invertAffineTransform(frame.to_form)).round().astype(np.int32)
    )
    is_near = ((corners.max(axis=1) >= 0) & (corners.min(axis=1) < photo.shape[1::-1])).all(axis=1)
    is_taken = np.zeros(photo.shape[:2], np.uint8)
    for outline in corners[is_near]:
        cv2.fillConvexPoly(is_taken, outline, 1)
    is_taken[frame.inner.top : frame.inner.bottom, frame.inner.left : frame.inner.right] = 0
    return _number_crop(crop, photo, frame, is_taken > 0)


def cut_fields(form: PreparedForm, picture: Picture, layout: FormLayout) -> Iterator[list[Crop]]:
    outlines = np.array([frame.outline() for frame in form.frames])
    fields = list(zip(layout.regions, form.frames, strict=True))
    for start in range(0, len(fields), _BATCH):
        yield [_cut(picture, layout, *field, outlines) for field in fields[start : start + _BATCH]]
