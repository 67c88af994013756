"""The layout step of `form`: where a page has each of the template's fields."""

from dataclasses import dataclass

import cv2
import numpy as np

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.inputs.templates import Template
from lstmcli.layout.forms.alignment import Alignment, Reference, align
from lstmcli.layout.forms.frames import Frame, frames_of
from lstmcli.layout.forms.shades import Array
from lstmcli.layout.regions import Region
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture

VIEW_AREA = 2_500_000  # pixels of a page that it is aligned by
FORM_AREA = 6_000_000
_OVERHANG = 0.08  # of a field's shorter side; so little of it may be beyond the picture
_SURROUNDINGS = 0.5  # of its shorter side
_LEAST_FIT = 0.35  # of the print there; with less, the field is covered, or is not in its place
_LEAST_PRINT = 30  # SIFT points


@dataclass(frozen=True)
class PreparedForm:
    reference: Reference
    frames: list[Frame]


@dataclass(frozen=True)
class FormLayout:
    alignment: Alignment  # onto the picture's own pixels
    regions: list[Region]  # in the template's order


def grey_view(picture: Picture, area: int) -> Array:
    pixels = picture.view(Box(0, 0, *picture.size), area)
    grey: Array = cv2.merge(list(pixels))
    return grey if grey.ndim == 2 else cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY).astype(np.uint8)


def reference_of(grey: Array, size: tuple[int, int], boxes: list[Box]) -> Reference:
    reference = Reference.of(grey, size, boxes)
    if len(reference.points.places) < _LEAST_PRINT:
        raise Error("it has too little print to align pages by; use a picture of the whole form")
    return reference


def prepare(template: Template, picture: Picture) -> PreparedForm:
    """`picture` is the template's."""
    grey = grey_view(picture, FORM_AREA)
    reference = reference_of(grey, picture.size, [Box(*field.box) for field in template.fields])
    return PreparedForm(
        reference, frames_of(list(template.fields), grey, picture.size, reference.dark)
    )


def align_picture(reference: Reference, picture: Picture) -> Alignment:
    grey = grey_view(picture, VIEW_AREA)
    if not (alignment := align(reference, grey)):
        raise Error(
            "it is not this form, or too little of the form can be made out; leave it out, or "
            "take it again, whole and from above"
        )
    return alignment.zoomed(*np.divide(picture.size, grey.shape[::-1]))


def find_fields(form: PreparedForm, picture: Picture) -> FormLayout:
    alignment = align_picture(form.reference, picture)
    return FormLayout(alignment, [_region(frame, alignment, picture) for frame in form.frames])


def _region(frame: Frame, alignment: Alignment, picture: Picture) -> Region:
    quad = alignment.on_page(frame.outline()[None])[0].astype(float) + 0.5
    side = np.linalg.norm(np.diff(quad, axis=0), axis=1).min()
    box = Box(*frame.spec.box)
    if np.maximum(-quad, quad - picture.size).max() > _OVERHANG * side:
        doubts = [reasons.OUTSIDE]
    else:
        fit = alignment.fit_around(box, _SURROUNDINGS * min(box.width, box.height))
        doubts = [reasons.HIDDEN] * (fit < _LEAST_FIT)
    return Region(Box.around(quad, picture.size), quad, doubts=tuple(doubts))
