"""Cutting each field out of its page, straight, and with only its own writing."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image, ImageOps

from lstmcli import reasons
from lstmcli.layout.field_crops import FieldCrop, Marking
from lstmcli.layout.forms.fields import FormLayout, PreparedForm
from lstmcli.layout.forms.frames import STROKE, Frame, without_lines
from lstmcli.layout.forms.pieces import (
    LOWEST_WRITING,
    Pieces,
    are_dirt,
    as_line,
    comb_boxes,
    is_astride,
    may_be_print,
    own_pieces,
    traces_of_lines,
)
from lstmcli.layout.forms.shades import (
    FAINT_INK,
    INK,
    Array,
    darkness,
    grown,
    paper_under,
    sampled,
)
from lstmcli.layout.regions import Crop, Region
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap, find_ink
from lstmcli.page.lines import LONGEST_LINE
from lstmcli.page.marks import Line, find_lines
from lstmcli.page.picture import Picture, picture_of

_BATCH = 64  # fields
_RIVAL = 0.5  # of the main line's height; a line that is lower is small print


def _straight(picture: Picture, places: Array) -> Array:
    """The RGB pixels at `places`."""
    box = Box.around(np.concatenate([places[[0, -1]] - 2, places[[0, -1]] + 3]), picture.size)
    step = math.sqrt(abs(np.linalg.det(np.array([places[0, 1], places[1, 0]]) - places[0, 0])))
    size = [max(1, round(side * min(1.5 / step, 2))) for side in (box.width, box.height)]
    pixels = np.asarray(picture.resized(box, (size[0], size[1])))
    within = (places + 0.5 - box[:2]) * np.divide(size, [box.width, box.height]) - 0.5
    return sampled(pixels, within.astype(np.float32))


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


def _painted_over(photo: Array, paper: Array, mask: Array) -> Picture:
    return picture_of(Image.fromarray(np.where(mask[..., None], paper, photo)))


def _number_crop(crop: FieldCrop, photo: Array, frame: Frame, is_taken: Array) -> FieldCrop:
    clean = without_lines(photo, frame)
    height, width = clean.shape[:2]
    ink = find_ink(
        picture_of(Image.fromarray(clean)), Box(0, 0, width, height), area=width * height
    )
    writing: Array = cv2.resize(ink.writing, (width, height))
    writing *= ~traces_of_lines(writing, clean, frame)
    ink = InkMap(writing, clean.astype(np.float32), ink.shown)
    pieces = Pieces(ink, frame)
    own = own_pieces(pieces, frame, is_taken)
    is_own = grown(own[pieces.labels], 1)
    ink = ink._replace(writing=ink.writing * is_own)
    lines = [
        line
        for line in find_lines(ink)
        if not line.is_dust and LOWEST_WRITING <= line.height > line.box.width / LONGEST_LINE
    ]
    doubts = crop.region.doubts + (reasons.ASTRIDE,) * is_astride(pieces, own, lines)
    crop = replace(crop, region=crop.region._replace(doubts=doubts))
    if not lines:
        return crop
    boxes: list[Line | None] = []
    if frame.spec.comb:
        own &= ~are_dirt(pieces, own)
        lines = [as_line(ink.writing * grown(own[pieces.labels], 1), lines[0])]
        boxes = comb_boxes(pieces, own, ink, frame, lines[0])
    lines = [line for line in lines if line.height >= _RIVAL * lines[0].height]
    is_foreign = grown((pieces.labels > 0) & ~own[pieces.labels], 2) & ~is_own
    paper = paper_under(clean, STROKE)
    return replace(
        crop,
        picture=_painted_over(clean, paper, is_foreign),
        as_printed=_painted_over(photo, paper, is_foreign),
        lines=lines,
        boxes=boxes,
        may_be_print=[may_be_print(line, frame) for line in lines],
    )


def _jpeg(photo: Array, frame: Frame) -> bytes:
    around = frame.inner.grown(10, 8)
    image, saved = Image.fromarray(photo).crop(around), io.BytesIO()
    # A photo's grey paper would be hard to read on a white sheet.
    if darkness(photo, STROKE).max() > INK / 2:
        image = ImageOps.autocontrast(image, (0, 5), preserve_tone=True)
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
