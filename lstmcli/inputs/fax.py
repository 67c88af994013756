"""The damage in a fax or a JBIG2 scan that Pillow and PDFium decode past.

libtiff tells of a bad code only on stderr, so the decoding is for a process apart."""

import io
import re
import struct

from PIL import Image

from lstmcli.inputs.limits import Size

CODINGS = ("group3", "group4", "tiff_ccitt", "tiff_raw_16")  # as Pillow names them
_BAD_CODES = b"\xff" + b"\x03\xc1" * 64  # ones first, since a run of zeros would end it quietly
_NEXT_ROW, _ENOUGH_ROWS = "000000000001", 0.99  # a telephone line may lose a few
_SHORTEST_HEADER, _UNKNOWN_LENGTH = 11, b"\xff" * 4
_LAST_SEGMENTS = (49, 51)  # the ends of a page and of a file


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


def lacks_rows(data: bytes, height: int) -> bool:
    """Most Group 3 faxes start each row with a code of its own, so the rows can be counted."""
    bits = f"{int.from_bytes(data):0{8 * len(data)}b}"
    return bits.startswith(_NEXT_ROW[:-1]) and bits.count(_NEXT_ROW) < _ENOUGH_ROWS * height


def is_whole_jbig2(data: bytes) -> bool:
    """Whether each segment is as long as its header says (ITU-T T.88, section 7.2)."""
    at = 0
    while at + _SHORTEST_HEADER <= len(data):
        number, flags, referred = struct.unpack_from(">IBI", data, at)
        if flags & 0x3F in _LAST_SEGMENTS:
            break
        count, at = referred >> 29, at + 6
        if count == 7:  # the long form, with a bit for each segment
            count = referred & 0x1FFFFFFF
            at += 3 + (count + 8) // 8
        at += count * (1 if number <= 256 else 2 if number <= 65536 else 4)
        at += 4 if flags & 0x40 else 1  # its page
        if (length := data[at : at + 4]) == _UNKNOWN_LENGTH:
            break
        at += 4 + int.from_bytes(length)
    return at <= len(data)


def complaint(printed: bytes) -> str | None:
    found = re.search(rb"Decode\w*: ([A-Za-z ]+?)( at | in | \(|\.|$)", printed)
    return found[1].decode().lower() if found else None
