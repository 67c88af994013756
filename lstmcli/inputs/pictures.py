"""From a file, a PIL image or an array to upright 8-bit pixels, whatever way it was saved."""

import io
import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from lstmcli.errors import Error, parsing, require
from lstmcli.inputs.flatten import flatten, from_array
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE

MAX_PIXELS = 250_000_000
MAX_PIPED_BYTES = 1_000_000_000
_LEEWAY = 1.2  # a view may be this much wider or narrower than was asked
_LONGEST = 50  # a strip of more than 50 to 1 is reduced as if it were that wide
_MAX_DRAFT_PIXELS = 13_000_000  # a closer look at a JPEG never decodes much more than this
# Raster formats only: Pillow would hand an EPS to Ghostscript. JPEG covers MPO.
_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "ICO"]
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_VECTORS = {
    (b"%PDF",): ("a PDF", "pdftoppm -png -r 150 FILE.pdf page"),
    (b"%!PS", b"\xc5\xd0\xd3\xc6"): ("EPS", "gs -sDEVICE=png16m -dEPSCrop -o out.png FILE.eps"),
    (b"<svg",): ("an SVG", "rsvg-convert -o out.png FILE.svg"),
}
_ORIENTATION = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"past the limit of {MAX_PIXELS // 10**6} megapixels; crop it or scale it down"

Box = tuple[int, int, int, int]  # left, top, right, bottom
Pixels = NDArray[np.uint8]  # (channels, height, width)


class Contents(NamedTuple):
    """An image file that is already in memory: stdin, or a member of a zip."""

    name: str
    data: bytes


Source = str | os.PathLike[str] | Contents | Image.Image | NDArray[Any]


def source_name(source: Source) -> str | None:
    if isinstance(source, Contents):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def read_pipe(pipe: IO[bytes]) -> bytes:
    data = bytearray()
    while block := pipe.read(1 << 20):
        data += block
        if len(data) > MAX_PIPED_BYTES:
            raise Error("more than 1 GB came through the pipe; send one image")
    return bytes(data)


_pillow_settings = threading.Lock()


@contextmanager
def _decoding() -> Iterator[None]:
    """Our size limit in place of Pillow's, and its failures as errors of ours."""
    with _pillow_settings, warnings.catch_warnings(), parsing("image", "save or copy it again"):
        warnings.simplefilter("ignore")
        # Pillow refuses at twice this number.
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2
        try:
            yield
        except Image.DecompressionBombError as error:
            raise Error(_TOO_LARGE) from error
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _open(file: IO[bytes]) -> Image.Image:
    file.seek(0)
    start = file.read(1024)
    if not start:
        raise Error("the file is empty; save or copy it again")
    formats = _FORMATS
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS and b"avif" not in start[:64]:
        require("pillow_heif", "heic", "a HEIC image")
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    try:
        return Image.open(file, formats=formats)
    except UnidentifiedImageError:
        for signs, (kind, command) in _VECTORS.items():
            if any(sign in start for sign in signs):
                raise Error(f"{kind} is not made of pixels; convert it first: {command}") from None
        raise Error("not an image, or its header is damaged; save it as PNG or JPEG") from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(_ORIENTATION, 1))
    except Exception:  # malformed EXIF fails in many ways, and leaves the pixels sound
        return None


class Picture:
    """An upright image whose parts can be viewed at any size. A JPEG is decoded only as finely
    as the view needs."""

    def __init__(self, source: IO[bytes] | Image.Image, area: int) -> None:
        self._source = source
        self.has_more_pages = False
        self.floats: Floats | None = None  # an array's own values, finer than 8 bits
        self._decode(area)

    def _decode(self, area: float) -> None:
        """Hold the image with at least `area` pixels, if it has that many."""
        with _decoding():
            if isinstance(self._source, Image.Image):
                image, (width, height) = self._source, self._source.size
            else:
                image = _open(self._source)
                width, height = image.size
                shrink = math.sqrt(area / (width * height)) / _LEEWAY
                image.draft(None, (math.ceil(width * shrink), math.ceil(height * shrink)))
            if not 0 < width * height <= MAX_PIXELS:
                raise Error(_TOO_LARGE if width * height else "the image has no pixels")
            self._is_draft = image.size != (width, height)
            image.load()
            turn = _turn(image)
            self._image = flatten(image) if turn is None else flatten(image).transpose(turn)
            self.size = self._image.size
            if self._is_draft:
                self.size = (width, height) if self.size == image.size else (height, width)
            # An MPO's further frames are previews or depth maps, not pages.
            self.has_more_pages = image.format != "MPO" and getattr(image, "is_animated", False)

    def view(self, box: Box, area: int) -> Pixels:
        """The pixels inside `box`, reduced to about `area` of them if there are more."""
        left, top, right, bottom = box
        shrink = min(1.0, math.sqrt(area / ((right - left) * (bottom - top))))
        needed = min(shrink**2 * self.size[0] * self.size[1], _MAX_DRAFT_PIXELS / 4)
        if self._is_draft and needed > _LEEWAY**2 * self._image.width * self._image.height:
            self._decode(needed)
        x, y = self._image.width / self.size[0], self._image.height / self.size[1]
        held = (int(left * x), int(top * y), math.ceil(right * x), math.ceil(bottom * y))
        held = (*held[:2], min(held[2], self._image.width), min(held[3], self._image.height))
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


@contextmanager
def open_picture(source: Source, area: int) -> Iterator[Picture]:
    """`area` is how many pixels the first view will want."""
    if isinstance(source, Image.Image):
        yield Picture(source, area)
    elif isinstance(source, np.ndarray):
        picture = Picture(from_array(source), area)
        if source.dtype.kind == "f" and source.shape == (SIDE, SIDE):
            picture.floats = source.astype(np.float32)
        yield picture
    elif isinstance(source, Contents):
        yield Picture(io.BytesIO(source.data), area)
    elif not isinstance(source, str | os.PathLike):
        raise Error(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    elif "\0" in os.fspath(source):
        raise Error("a path cannot hold a NUL; for a list from `find -print0`, add -0")
    else:
        # A file object, since Pillow turns some TIFFs wrongly when it maps them by path.
        with open(source, "rb") as file:
            yield Picture(file if file.seekable() else io.BytesIO(read_pipe(file)), area)
