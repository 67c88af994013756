"""What is asked of PDFium, in the process that `pdf.py` keeps for it. A source is an absolute
path, or a file's bytes."""

import ctypes
import io
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from lstmcli.errors import Error
from lstmcli.inputs import fax
from lstmcli.inputs.limits import Size, check_size, no_such_page

if TYPE_CHECKING:  # each function imports it, so that only the process apart loads it
    from pypdfium2 import PdfDocument, PdfImage, PdfPage

DAMAGED_IMAGE = "an image in it is cut short or corrupt"
_POINTS_PER_INCH = 72
_FILLS_THE_PAGE = 0.6  # of its area; a photo that was fitted onto paper leaves margins
_PACKED_DEPTHS = (1, 2, 4, 8)  # bits a pixel, which PDFium may report as more
_XFA = (
    "the form keeps what was typed in XFA, whose fields cannot be read; open it in Adobe Reader, "
    "and print it to a new PDF"
)


class PageFacts(NamedTuple):
    inches: tuple[float, float]
    photo_pixels: float | None  # if one image fills it, the page's area in that image's pixels
    has_others: bool


@contextmanager
def _document(source: str | bytes) -> Iterator["PdfDocument"]:
    from pypdfium2 import PdfDocument, PdfiumError, raw

    try:
        document = PdfDocument(source)
    except PdfiumError as error:
        reasons = {
            raw.FPDF_ERR_PASSWORD: "is locked with a password; save a copy without it",
            raw.FPDF_ERR_SECURITY: "is locked with a kind of protection that we cannot open; "
            "save a copy without it",
            raw.FPDF_ERR_SUCCESS: "has no pages; scan or save it again",
        }
        if error.err_code in reasons:
            raise Error(f"the PDF {reasons[error.err_code]}") from error
        raise
    with closing(document):
        yield document


def count_pages(source: str | bytes) -> int:
    with _document(source) as document:
        return len(document)


def _saved_copy(document: "PdfDocument", number: int) -> bytes:
    """PDFium has no calls for some of a page's keys, but a copy of it has them in plain text."""
    with closing(document.new()) as copy:
        copy.import_pages(document, [number - 1])
        copy.save(saved := io.BytesIO())
    return saved.getvalue()


def _user_unit(copy: bytes) -> float:
    """How many points a unit of the page is."""
    found = re.search(rb"/UserUnit ([\d.]+)( 0 R)?", copy)
    if found and found[2]:
        found = re.search(rb"\n%s 0 obj\s+([\d.]+)" % found[1], copy)
    return (float(found[1]) if found else 0) or 1


def _group_4_widths(copy: bytes) -> set[int]:
    """Of a page's faxes, if all are in the plain Group 4 that scanners write."""
    is_plain = not re.search(b"/(EncodedByteAlign|EndOfLine) true", copy)
    if copy.count(b"/K -1") != copy.count(b"/CCITTFax") or not is_plain:
        return set()
    return set(map(int, re.findall(rb"/Columns (\d+)", copy)))


def _check_image(image: "PdfImage", group_4_widths: set[int]) -> None:
    """PDFium leaves out what it cannot decode, which must not pass for blank paper."""
    width, height = image.get_px_size()
    check_size(width, height)
    codecs = image.get_filters(skip_simple=True)
    data = memoryview(image.get_data(decode_simple=True)).cast("B")
    if not (depth := image.get_metadata().bits_per_pixel):
        raise ValueError("the header of an image in it is wrong")
    if not codecs:
        packed = (math.ceil(width * bits / 8) * height for bits in _PACKED_DEPTHS)
        is_whole = len(data) >= width * height * depth / 8 or any(
            0 <= len(data) - size <= 2 for size in packed
        )
    elif codecs == ["JPXDecode"]:
        is_whole = b"\xff\xd9" in bytes(data[-4096:])  # the mark that ends its pixels
    elif codecs == ["DCTDecode"]:
        Image.MAX_IMAGE_PIXELS = None
        try:
            jpeg = Image.open(io.BytesIO(data), formats=["JPEG"])
            jpeg.draft("L", (1, 1))
            jpeg.load()
            is_whole = True
        except OSError as error:  # PDFium has passed its header, and mends some that Pillow won't
            is_whole = not re.search("truncated|broken data", str(error))
    elif codecs == ["CCITTFaxDecode"] and width in group_4_widths:
        try:
            fax.decode_group_4(bytes(data), (width, height))  # `pdf.py` hears its complaints
            is_whole = True
        except OSError:
            is_whole = False
    elif codecs == ["CCITTFaxDecode"]:
        is_whole = not fax.lacks_rows(bytes(data), height)
    else:
        is_whole = codecs != ["JBIG2Decode"] or fax.is_whole_jbig2(bytes(data))
    if not is_whole:
        raise ValueError(DAMAGED_IMAGE)


def _check_xfa(document: "PdfDocument", page: "PdfPage") -> None:
    """An XFA form has a copy of itself in PDF's own fields, which is what is drawn. But a dynamic
    one lacks it, and some programs fill in only the XFA."""
    from pypdfium2 import raw

    def fetched(getter: Any, *arguments: object) -> bytes:
        getter(document, *arguments, None, 0, size := ctypes.c_ulong())
        getter(document, *arguments, buffer := ctypes.create_string_buffer(size.value), size, size)
        return buffer.raw

    def string(annotation: object, key: bytes) -> str:
        size = raw.FPDFAnnot_GetStringValue(
            annotation, key, buffer := (raw.FPDF_WCHAR * 256)(), 512
        )
        return bytes(buffer)[:size].decode("utf-16-le", "replace").strip("\0")

    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise Error(_XFA)
    packets = range(raw.FPDF_GetXFAPacketCount(document))
    xml = b"".join(fetched(raw.FPDF_GetXFAPacketContent, index) for index in packets)
    if not (typed := re.findall(rb"<(\w+)\s*>\s*[^<\s]", xml.partition(b"<xfa:data")[2])):
        return
    fields = [raw.FPDFPage_GetAnnot(page, n) for n in range(raw.FPDFPage_GetAnnotCount(page))]
    names = {string(field, b"T").partition("[")[0].encode() for field in fields}
    is_filled = any(string(field, b"V") not in ("", "Off") for field in fields)
    for field in fields:
        raw.FPDFPage_CloseAnnot(field)
    if names.intersection(typed) and not is_filled:
        raise Error(_XFA)


def inspect_page(source: str | bytes, number: int) -> PageFacts:
    """Raises what is wrong with page `number`, from 1."""
    from pypdfium2 import raw

    with _document(source) as document:
        if number > len(document):
            raise no_such_page(number, len(document))
        page = document[number - 1]
        _check_xfa(document, page)
        (width, height), photo_pixels = page.get_size(), 0.0
        group_4_widths = _group_4_widths(copy := _saved_copy(document, number))
        for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
            _check_image(image, group_4_widths)
            matrix = image.get_matrix()
            share = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (width * height)
            if share > _FILLS_THE_PAGE:
                photo_pixels = max(photo_pixels, math.prod(image.get_px_size()) / share)
        inch = _POINTS_PER_INCH / _user_unit(copy)
        return PageFacts((width / inch, height / inch), photo_pixels or None, len(document) > 1)


def draw_page(source: str | bytes, number: int, size: Size) -> bytearray:
    """Its RGB pixels, with what was typed into its fields."""
    from pypdfium2 import raw

    width, height = size
    pixels = bytearray(b"\xff") * (3 * width * height)
    start = (ctypes.c_ubyte * len(pixels)).from_buffer(pixels)
    with _document(source) as document:
        # Its own `init_forms` passes over fields that the document's catalogue does not list.
        form = raw.FPDFDOC_InitFormFillEnvironment(document, _ := raw.FPDF_FORMFILLINFO(version=2))
        page = document[number - 1]
        raw.FORM_OnAfterLoadPage(page, form)
        bitmap = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, start, 3 * width)
        where = 0, 0, width, height, 0, raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(bitmap, page, *where)
        raw.FPDF_FFLDraw(form, bitmap, page, *where)
        raw.FPDFBitmap_Destroy(bitmap)
        raw.FORM_OnBeforeClosePage(page, form)
        raw.FPDFDOC_ExitFormFillEnvironment(form)
    return pixels
