"""From one page of a file to upright 8-bit pixels, whatever way it was saved."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from PIL import Image, UnidentifiedImageError

from lstmcli.errors import Error, parsing, require
from lstmcli.inputs.flatten import flatten
from lstmcli.inputs.limits import MAX_PIXELS, TOO_LARGE, Size, check_size, no_such_page

# A fax's pixels are up to 4 times as tall as wide. Beyond that a resolution is nonsense.
_UNEVEN_PIXELS = (1.2, 4.2)
# Raster formats only: Pillow would hand an EPS to Ghostscript. JPEG covers MPO.
_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "ICO"]
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_VECTORS = {
    (b"%!PS", b"\xc5\xd0\xd3\xc6"): ("EPS", "gs -sDEVICE=png16m -dEPSCrop -o out.png FILE.eps"),
    (b"<svg",): ("an SVG", "rsvg-convert -o out.png FILE.svg"),
}
_PNG_SIGNATURE = 8  # bytes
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
_SIDEWAYS = [_TURNS[orientation] for orientation in (5, 6, 7, 8)]


class Decoded(NamedTuple):
    """One upright page, which needs its file no longer."""

    image: Image.Image  # L or RGB; of a JPEG or a PDF, perhaps not of `size`
    size: Size
    pixel_aspect: float = 1.0  # a pixel's height over its width
    has_other_pages: bool = False
    is_animation: bool = False
    is_drawn: bool = False  # so it may be drawn again, more finely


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
            raise Error(TOO_LARGE) from error
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _open(file: IO[bytes]) -> Image.Image | None:
    """None for a PDF. It takes a file object, since Pillow turns some TIFFs wrongly when it maps
    them by path."""
    file.seek(0)
    start = file.read(1024)
    if not start:
        raise Error("the file is empty; save or copy it again")
    if start.startswith(b"%PDF"):
        return None
    formats = _FORMATS
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS and b"avif" not in start[:64]:
        require("pillow_heif", "heic", "a HEIC image")
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    try:
        return Image.open(file, formats=formats)
    except UnidentifiedImageError:
        if b"%PDF" in start:
            return None
        for signs, (kind, command) in _VECTORS.items():
            if any(sign in start for sign in signs):
                raise Error(f"{kind} is not made of pixels; convert it first: {command}") from None
        raise Error("not an image, or its header is damaged; save it as PNG or JPEG") from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TURNS.get(image.getexif().get(_ORIENTATION, 1))
    except Exception:  # malformed EXIF fails in many ways, and leaves the pixels sound
        return None


def _pixel_aspect(image: Image.Image) -> float:
    if not image.format:  # a resized copy still has its original's resolution
        return 1.0
    try:
        across, down = map(float, image.info.get("dpi") or image.info["resolution"])
        unevenness = max(across / down, down / across)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return 1.0
    return across / down if _UNEVEN_PIXELS[0] < unevenness < _UNEVEN_PIXELS[1] else 1.0


def _for_another_process(file: IO[bytes]) -> str | bytes:
    name = getattr(file, "name", None)
    if isinstance(name, str) and os.path.isfile(path := os.path.realpath(name)):
        return path
    file.seek(0)
    return file.read()


def _load(image: Image.Image) -> None:
    file = getattr(image, "fp", None)
    if image.format == "PNG" and file:
        is_deep_colour = any(tile.args == "RGB;16B" for tile in getattr(image, "tile", []))
        if is_deep_colour and "transparency" in image.info:  # Pillow narrows only the pixels
            image.info["transparency"] = tuple(level >> 8 for level in image.info["transparency"])
        from PIL.PngImagePlugin import ChunkStream

        file.seek(_PNG_SIGNATURE)
        ChunkStream(file).verify()  # loading does not check the pixels' checksums
    elif image.format == "TIFF" and file:
        from lstmcli.inputs import apart, fax

        if image.info.get("compression") in fax.CODINGS:
            _, printed = apart.call(fax.decode_tiff, _for_another_process(file), image.tell())
            if complaint := fax.complaint(printed):
                raise ValueError(complaint)
    image.load()


def _upright(image: Image.Image, shrink: Callable[[Size], float] | None = None) -> Decoded:
    check_size(*image.size)
    if not all(image.size):
        raise Error("the image has no pixels")
    # Pillow turns a TIFF as it loads it and then forgets the turn, so this one comes first.
    is_tiff_sideways = image.format == "TIFF" and _turn(image) in _SIDEWAYS
    stored_size = image.size
    if shrink and image.format in ("JPEG", "MPO"):
        share = shrink(image.size[::-1] if _turn(image) in _SIDEWAYS else image.size)
        image.draft(None, (math.ceil(image.width * share), math.ceil(image.height * share)))
    is_reduced = image.size != stored_size
    _load(image)
    turn, aspect = _turn(image), _pixel_aspect(image)
    width, height = stored_size if is_reduced else image.size
    # An MPO's further frames are previews or depth maps.
    has_frames = image.format != "MPO" and getattr(image, "is_animated", False)
    is_first_of_several = has_frames and image.tell() == 0
    return Decoded(
        flatten(image) if turn is None else flatten(image).transpose(turn),
        (height, width) if turn in _SIDEWAYS else (width, height),
        1 / aspect if is_tiff_sideways or turn in _SIDEWAYS else aspect,
        has_other_pages=is_first_of_several and image.format == "TIFF",
        is_animation=is_first_of_several and image.format != "TIFF",
    )


def decode_image(image: Image.Image) -> Decoded:
    """The frame that a caller's image is at. The result may share its pixels."""
    with _decoding():
        return _upright(image)


def decode_file(file: IO[bytes], number: int, shrink: Callable[[Size], float]) -> Decoded:
    """Page `number`, from 1. Given its upright size, `shrink` says what share of each side is
    enough, which saves most of the work on a JPEG."""
    with _decoding():
        image = _open(file)
        if image and image.format == "TIFF":
            from lstmcli.inputs import tiff

            frame, has_other_pages = tiff.find_page(image, number)
            (image := Image.open(file)).seek(frame)  # anew, since a later frame may be damaged
            if image.mode not in ("P", "PA"):
                image.palette = None  # Pillow before 13 keeps that of an earlier frame
            return _upright(image)._replace(has_other_pages=has_other_pages)
        if image and number > 1:
            raise no_such_page(number, 1)
        if image:
            return _upright(image, shrink)
    from lstmcli.inputs import pdf

    page, size, has_other_pages = pdf.render_page(_for_another_process(file), number, shrink)
    return Decoded(page, size, has_other_pages=has_other_pages, is_drawn=True)


def count_pages(file: IO[bytes]) -> int:
    with _decoding():
        if image := _open(file):
            from lstmcli.inputs import tiff

            return tiff.count_pages(image) if image.format == "TIFF" else 1
    from lstmcli.inputs import pdf

    return pdf.count_pages(_for_another_process(file))
