"""A piece of writing with the page around it, for a person to read."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.pages import Page
from lstmcli.network.activations import Floats
from lstmcli.page.filters import quantile
from lstmcli.page.geometry import Box, Quad
from lstmcli.page.ink import find_ink
from lstmcli.page.picture import Picture, open_picture, picture_of
from lstmcli.review.questions import Question

INK = 0.0  # the closest zoom, which leaves out a cell's empty paper
ZOOMS = (INK, 1.35, 3, 10_000)  # times the height of the cell; the last shows the whole page
_AROUND_INK = 0.15  # of its height, and three times that at its sides, where a faint sign may be
_LEAST_INK = 12  # pixels high; a dash is not magnified as if it were a digit
_FAINTEST = 24.0  # of 255; fainter marks are not magnified any further
_STRIP, _GAP = 0.22, 8  # the small pictures' share of the height, and the pixels between them
_FLAT = 200  # pixels high, that a cell is straightened at
_MARK = (220, 90, 0)

Size = tuple[int, int]


class Surroundings(NamedTuple):
    image: Image.Image
    brightness: Floats  # (height, width) from 0 to 1, with the contrast of the writing stretched
    marked: Box  # in its pixels


def view_of(question: Question, zoom: float, size: Size) -> Surroundings:
    """At most `size`, with the part that is asked about marked."""
    with open_picture(Page(*question.place[:3]), 16 * size[0] * size[1]) as page:
        return _asked(page, question, zoom, size)


def photo_of(question: Question, zoom: float, size: Size) -> Image.Image:
    """For a terminal that can draw pictures. Above the writing stand the numbers of its failed
    check, or else its row's name and its heading."""
    with open_picture(Page(*question.place[:3]), 4 * size[0] * size[1]) as page:
        parts = [(term.picture, term.place.box) for term in question.terms]
        parts = parts or [(None, TypedBox(box)) for box in question.captions]
        high = round(_STRIP * size[1]) if parts else 0
        room = max(2, (size[0] - _GAP) // max(1, len(parts)) - _GAP), max(2, high - _GAP)
        small = [_small(page, jpeg, box, room) for jpeg, box in parts]
        seen = _asked(page, question, zoom, (size[0], size[1] - high))
    main = ImageOps.autocontrast(seen.image, (0, 5), preserve_tone=True)
    if seen.marked != (0, 0, *main.size):
        ImageDraw.Draw(main).rectangle(seen.marked, outline=_MARK, width=3)
    width = max(main.width, sum(each.width + _GAP for each in small))
    photo, left = Image.new("RGB", (width, high + main.height), "white"), 0
    for each in small:
        photo.paste(ImageOps.autocontrast(each, (0, 5), preserve_tone=True), (left, 0))
        left += each.width + _GAP
    photo.paste(main, ((width - main.width) // 2, high))
    return photo


def _opened(jpeg: bytes) -> Picture:
    return picture_of(Image.open(io.BytesIO(jpeg)).convert("RGB"))


def _small(page: Picture, jpeg: bytes | None, crop: TypedBox | None, room: Size) -> Image.Image:
    picture = _opened(jpeg) if jpeg else page
    box = _in_picture(None if jpeg else crop, picture)
    scale = min(room[0] / box.width, room[1] / box.height)
    size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    return picture.resized(box, size)


def _asked(page: Picture, question: Question, zoom: float, size: Size) -> Surroundings:
    if question.picture and zoom <= ZOOMS[1]:
        return surroundings(_opened(question.picture), None, None, zoom, size)
    if question.outline is not None and zoom <= ZOOMS[1]:
        return surroundings(*_straightened(page, question.outline), None, zoom, size)
    writing = question.writing and TypedBox(question.writing)
    return surroundings(page, question.place.box, writing, zoom, size)


def _straightened(page: Picture, outline: Quad) -> tuple[Picture, TypedBox]:
    """A cell with its neighbours' edges, and where it lies there. On a slanted photo the upright
    box around a cell holds other rows too."""
    quad = outline * page.size / page.page_size
    across, down = quad[[1, 2]] - quad[[0, 3]], quad[[3, 2]] - quad[[0, 1]]
    width, height = (max(2.0, np.linalg.norm(each, axis=1).mean()) for each in (across, down))
    x, y = across.mean(axis=0) * height / width / 2, down.mean(axis=0) / 2
    quad = quad + np.array([-x - y, x - y, x + y, -x + y])
    around, scale = Box.around(quad, page.size), min(_FLAT / height, 10 * _FLAT / width)
    sides = max(1, round(around.width * scale)), max(1, round(around.height * scale))
    corners = (quad - around[:2]) * sides / (around.width, around.height)
    margin, right, bottom = (round(scale * each) for each in (height / 2, width, height))
    flat = page.resized(around, sides).transform(
        (right + 2 * margin, bottom + 2 * margin),
        Image.Transform.QUAD,
        tuple(corners[[0, 3, 2, 1]].ravel().tolist()),
        Image.Resampling.BICUBIC,
        fillcolor="white",
    )
    return picture_of(flat), TypedBox((margin, margin, margin + right, margin + bottom))


def _in_picture(box: TypedBox | None, picture: Picture) -> Box:
    """A fax's pixels are made square in the picture."""
    if box is None:
        return Box(0, 0, *picture.size)
    scales = np.tile(np.divide(picture.size, picture.page_size), 2)
    return Box(*(scales * box.within(*picture.page_size)).round().astype(int).tolist())


def _around_ink(picture: Picture, box: Box) -> Box:
    is_ink = find_ink(picture, box).writing > 0.3
    if not is_ink.any():
        return box
    points = np.argwhere(is_ink)[:, ::-1] + 0.5
    ink = Box.around(points * (box.width, box.height) / is_ink.shape[::-1] + box[:2], picture.size)
    ink = ink.grown(0, max(0, _LEAST_INK - ink.height) / 2)
    return ink.grown(3 * _AROUND_INK * ink.height, _AROUND_INK * ink.height)


def surroundings(
    picture: Picture, part: TypedBox | None, writing: TypedBox | None, zoom: float, size: Size
) -> Surroundings:
    """It shows `zoom` times the `writing`, or the `part` if that is None, and as much more as
    fits in `size`. What is marked is the `part`."""
    whole, marked = Box(0, 0, *picture.size), _in_picture(part, picture)
    focus = _in_picture(writing, picture) if writing else marked
    margin = (zoom - 1) / 2 * focus.height
    wanted = _around_ink(picture, focus) if zoom == INK else focus.grown(margin, margin)
    wanted = wanted.within(whole)
    scale = min(size[0] / max(1, wanted.width), size[1] / max(1, wanted.height))
    spare = size[0] / scale - wanted.width, size[1] / scale - wanted.height
    shown = wanted.grown(spare[0] // 2, spare[1] // 2).within(whole)
    width, height = (max(2, round(side * scale)) for side in (shown.width, shown.height))
    image = picture.resized(shown, (width, height + height % 2))

    def in_image(box: Box) -> Box:
        x, y = image.width / shown.width, image.height / shown.height
        edges = (np.subtract(box, shown[:2] * 2) * [x, y, x, y]).round().astype(int).tolist()
        return Box(*edges).within(Box(0, 0, *image.size))

    return Surroundings(image, _stretched(image, in_image(focus)), in_image(marked))


def _stretched(image: Image.Image, focus: Box) -> Floats:
    """Ink of any colour is dark in the darkest channel."""
    grey = np.asarray(image, np.float32).min(axis=2)
    near = grey[focus.top : focus.bottom, focus.left : focus.right]
    near = near if near.size > 16 else grey
    dark, middle, light = (quantile(near, share) for share in (0.01, 0.6, 0.99))
    if light - middle > 2 * (middle - dark):  # light ink is shown dark, like any other
        grey, dark, middle = -grey, -light, -middle
    stretched: Floats = (1 - (middle - grey) / max(middle - dark, _FAINTEST)).clip(0, 1)
    return stretched
