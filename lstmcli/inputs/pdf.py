"""The pages of a PDF as pixels."""

import atexit
import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

import pypdfium2 as pdfium
from PIL import Image

from lstmcli.errors import Error, parsing
from lstmcli.inputs.decoding import check_size, no_such_page

PIXELS_PER_INCH = 200
MAX_PAGE_PIXELS = 100_000_000  # A0 has 62 million
# A shade under, since sizes are stored as floats and PDFium's caller rounds them up.
_PIXELS_PER_POINT = PIXELS_PER_INCH / 72 * (1 - 1e-6)
_LOCKS = {
    pdfium.raw.FPDF_ERR_PASSWORD: "a password",
    pdfium.raw.FPDF_ERR_SECURITY: "a kind of protection that we cannot open",
}

_pdfium = threading.Lock()  # it is not thread-safe
atexit.register(_pdfium.acquire, timeout=5)  # so that it is not unloaded under a thread


@contextmanager
def _document(file: IO[bytes]) -> Iterator[pdfium.PdfDocument]:
    # Given a file object, PDFium would call back into Python, and lose a Ctrl-C there.
    source = file.getvalue() if isinstance(file, io.BytesIO) else file.name
    with _pdfium, parsing("PDF", "download, scan or save it again"):
        try:
            document = pdfium.PdfDocument(source)
        except pdfium.PdfiumError as error:
            if lock := _LOCKS.get(error.err_code):
                raise Error(f"the PDF is locked with {lock}; save a copy without it") from error
            if error.err_code == pdfium.raw.FPDF_ERR_SUCCESS:
                raise Error("the PDF has no pages; scan or save it again") from error
            raise
        with closing(document):
            yield document


def count_pages(file: IO[bytes]) -> int:
    with _document(file) as document:
        return len(document)


def render_page(file: IO[bytes], number: int) -> tuple[Image.Image, bool]:
    """Page `number`, from 1, and whether the file has others."""
    with _document(file) as document:
        if document.get_formtype() == pdfium.raw.FORMTYPE_ACRO_FORM:
            document.init_forms()  # or what was typed into its fields would not show
        if number > len(document):
            raise no_such_page(number, len(document))
        page = document[number - 1]
        width, height = (side * _PIXELS_PER_POINT for side in page.get_size())
        if width * height > MAX_PAGE_PIXELS:
            raise Error(
                f"the page is {width / PIXELS_PER_INCH:.0f}×{height / PIXELS_PER_INCH:.0f} inches, "
                f"past the limit of {MAX_PAGE_PIXELS // 10**6} megapixels at {PIXELS_PER_INCH} "
                "an inch; save it on smaller paper"
            )
        scans = list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
        for scan in scans:
            check_size(*scan.get_px_size())
        with closing(page.render(_PIXELS_PER_POINT)) as bitmap:
            image: Image.Image = bitmap.to_pil()  # a copy, since PDFium's order is BGR
        # PDFium leaves out an image that it cannot decode, which must not pass for a blank page.
        if scans and image.getcolors(1):
            for scan in scans:
                scan.get_bitmap().close()
        return image, len(document) > 1
