"""The part of a page that is to be read, as pixels at any size."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lstmcli.errors import Error
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.decoding import Decoded, decode_file, decode_image
from lstmcli.inputs.flatten import from_array
from lstmcli.inputs.limits import Size, check_size
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sources import Source, open_source
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE
from lstmcli.page.geometry import Box

_LEEWAY = 1.2  # a view may be this much wider or narrower than was asked
_LONGEST = 50  # a strip of more than 50 to 1 is reduced as if it were that wide
_LAST_RESAMPLING = 1.2  # shrinking by more is done by a whole factor first, which is faster
_MAX_DRAFT_PIXELS = 13_000_000  # a closer look at a JPEG never decodes much more than this
_CLOCKWISE = {
    90: Image.Transpose.ROTATE_270,
    180: Image.Transpose.ROTATE_180,
    270: Image.Transpose.ROTATE_90,
}

Pixels = NDArray[np.uint8]  # (channels, height, width)


def _scaled(box: Box, x: float, y: float, within: Size) -> Box:
    """Rounded outwards."""
    left, top, right, bottom = box
    right, bottom = min(math.ceil(right * x), within[0]), min(math.ceil(bottom * y), within[1])
    return Box(int(left * x), int(top * y), right, bottom)


class Picture:
    """A page, turned and cropped as it asks, in square pixels. Its parts can be viewed at any
    size, and a JPEG is decoded only as finely as the view needs."""

    size: Size
    page_size: Size  # of the whole turned page

    def __init__(
        self, page: Page, decode: Callable[[Callable[[Size], float]], Decoded], area: int
    ) -> None:
        self._page, self._decode = page, decode
        self.floats: Floats | None = None  # an array's own values, finer than 8 bits
        self._hold(area)

    def _part_of(self, upright: Size) -> tuple[Size, Box]:
        """The size of the turned page, and the part of it to read."""
        size = upright[::-1] if self._page.rotate % 180 else upright
        return size, Box(*self._page.crop.within(*size)) if self._page.crop else Box(0, 0, *size)

    def _hold(self, area: float, zoom: float | None = None) -> None:
        """Hold the part with at least `area` pixels, if it has that many, or else at `zoom`."""

        def shrink(upright: Size) -> float:
            _, (left, top, right, bottom) = self._part_of(upright)
            return zoom or min(1, math.sqrt(area / ((right - left) * (bottom - top))) / _LEEWAY)

        decoded, self._asked = self._decode(shrink), area
        self.has_other_pages, self.is_animation = decoded.has_other_pages, decoded.is_animation
        self._is_reduced, self._is_drawn = decoded.image.size < decoded.size, decoded.is_drawn
        self.page_size, self._part = self._part_of(decoded.size)
        image = decoded.image
        if self._page.rotate:
            image = image.transpose(_CLOCKWISE[self._page.rotate])
        if self._page.crop:
            x, y = image.width / self.page_size[0], image.height / self.page_size[1]
            image = image.crop(_scaled(self._part, x, y, image.size))
        left, top, right, bottom = self._part
        self.size = right - left, bottom - top
        aspect = 1 / decoded.pixel_aspect if self._page.rotate % 180 else decoded.pixel_aspect
        if aspect != 1 and self.size != (SIDE, SIDE):
            x, y = max(1, 1 / aspect), max(1, aspect)
            self.size = round(self.size[0] * x), round(self.size[1] * y)
            check_size(*self.size)
            image = image.resize((round(image.width * x), round(image.height * y)))
        self._image = image

    def draw_finer(self, zoom: float) -> None:
        """If it is a PDF's page, with up to `zoom` pixels along each of its own. Its size stays."""
        if self._is_drawn and zoom > _LEEWAY * self.fineness:
            self._hold(self._asked, zoom)

    @property
    def fineness(self) -> float:
        """The pixels that it can show along each of its own."""
        return max(1, self._image.width / self.size[0])

    @property
    def rotate(self) -> int:
        return self._page.rotate

    def turn(self, degrees: int) -> None:
        """Turn the page further clockwise. The part to read stays the same piece of paper."""
        part = self._part.turned(degrees, self.page_size)
        crop = TypedBox(part) if self._page.crop else None
        self._page = self._page._replace(rotate=(self.rotate + degrees) % 360, crop=crop)
        self._hold(self._image.width * self._image.height)

    def on_page(self, box: Box) -> Box:
        """From this picture's pixels to those of the whole turned page."""
        part_left, part_top, part_right, part_bottom = self._part
        stored = part_right - part_left, part_bottom - part_top
        x, y = stored[0] / self.size[0], stored[1] / self.size[1]
        left, top, right, bottom = _scaled(box, x, y, stored)
        return Box(part_left + left, part_top + top, part_left + right, part_top + bottom)

    def _scale_for(self, box: Box, area: int) -> tuple[float, float]:
        """The held image's pixels for each of the picture's, once it is fine enough to give `area`
        pixels of `box`."""
        left, top, right, bottom = box
        shrink = min(1.0, math.sqrt(area / ((right - left) * (bottom - top))))
        needed = min(shrink**2 * self.size[0] * self.size[1], _MAX_DRAFT_PIXELS / 4)
        held = _LEEWAY**2 * self._image.width * self._image.height
        if self._is_reduced and needed > max(held, self._asked):
            self._hold(needed)
        return self._image.width / self.size[0], self._image.height / self.size[1]

    def resized(self, box: Box, size: Size, mode: str = "RGB") -> Image.Image:
        """What is inside `box`."""
        x, y = self._scale_for(box, 2 * size[0] * size[1])
        image = self._image.convert("L") if mode == "L" else self._image  # a third of the work
        held = box[0] * x, box[1] * y, min(box[2] * x, image.width), min(box[3] * y, image.height)
        image = image.resize(size, Image.Resampling.BICUBIC, held, _LAST_RESAMPLING)
        return image if image.mode == mode else image.convert(mode)

    def view(self, box: Box, area: int) -> Pixels:
        """The pixels inside `box`, reduced to about `area` of them if there are more."""
        held = _scaled(box, *self._scale_for(box, area), self._image.size)
        width, height = held[2] - held[0], held[3] - held[1]
        excess = math.sqrt(max(width * height, max(width, height) ** 2 / _LONGEST) / area)
        # A whole factor is several times faster than resampling, so use one if it comes near.
        factor = max(1, int(excess * _LEEWAY))
        is_as_held = factor == 1 and held == (0, 0, *self._image.size)
        part = self._image if is_as_held else self._image.reduce(factor, held)
        if excess / factor > _LEEWAY:
            size = (math.ceil(side * factor / excess) for side in part.size)
            part = part.resize((next(size), next(size)), Image.Resampling.HAMMING)
        return np.ascontiguousarray(np.atleast_3d(np.asarray(part)).transpose(2, 0, 1))

    def raw(self, ink: str = "auto") -> Floats:
        """A 28×28 image as it is, as pixel/255. Only ink said to be dark is inverted."""
        if self.size != (SIDE, SIDE):
            raise Error(
                f"is {self.size[0]}×{self.size[1]}, and only a {SIDE}×{SIDE} image can be taken "
                "raw; make one with `lstmcli predict --save-input DIR`"
            )
        values = self.floats
        if values is None:
            values = np.asarray(self._image.convert("L"), np.float32) / 255
        return 1 - values if ink == "dark" else values


def picture_of(image: Image.Image) -> Picture:
    """For an RGB or grey image that we made ourselves, such as a flattened cell."""
    return Picture(Page(image), lambda shrink: Decoded(image, image.size), 1)


@contextmanager
def open_picture(what: Source | Page, area: int) -> Iterator[Picture]:
    """`area` is how many pixels the first view will want."""
    page = what if isinstance(what, Page) else Page(what)
    source = page.source
    if isinstance(source, Error):
        raise source
    if not isinstance(source, Image.Image | np.ndarray | Decoded):
        with open_source(source) as file:
            yield Picture(page, lambda shrink: decode_file(file, page.number or 1, shrink), area)
        return
    image = from_array(source) if isinstance(source, np.ndarray) else source
    decoded = image if isinstance(image, Decoded) else decode_image(image)
    picture = Picture(page, lambda shrink: decoded, area)
    is_whole = not (page.rotate or page.crop)
    if (
        isinstance(source, np.ndarray)
        and source.dtype.kind == "f"
        and source.ndim == 2
        and is_whole
    ):
        picture.floats = source.astype(np.float32) if source.shape == (SIDE, SIDE) else None
    yield picture
