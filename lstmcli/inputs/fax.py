"""The damage in a fax that Pillow and PDFium decode past.

libtiff tells of a bad code only on stderr, so the decoding is for a process apart."""

import io
import re

from PIL import Image

from lstmcli.inputs.limits import Size

CODINGS = ("group3", "group4", "tiff_ccitt", "tiff_raw_16")  # as Pillow names them
_BAD_CODES = b"\xff" + b"\x03\xc1" * 64  # ones first, since a run of zeros would end it quietly


def decode_tiff(source: str | bytes, frame: int) -> None:
    Image.MAX_IMAGE_PIXELS = None
    with Image.open(source if isinstance(source, str) else io.BytesIO(source)) as image:
        image.seek(frame)
        image.load()


def decode_group_4(data: bytes, size: Size) -> None:
    """Bad codes are put after it, which are reached only if it is cut short."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    tags, data = ImageFileDirectory_v2(), data + _BAD_CODES
    # Width, height, coding, which bit is white, and the start and length of its one strip.
    tags.update({256: size[0], 257: size[1], 259: 4, 262: 0, 273: 0, 279: len(data)})
    tags.save(header := io.BytesIO())
    decode_tiff(header.getvalue() + data, 0)


def complaint(printed: bytes) -> str | None:
    found = re.search(rb"Decode\w*: ([A-Za-z ]+?)( at | in | \(|\.|$)", printed)
    return found[1].decode().lower() if found else None
