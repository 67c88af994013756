"""The pages of a PDF as pixels. PDFium has no limits of its own, so it runs in a process apart."""

import math
from collections.abc import Callable
from typing import TypeVar

from PIL import Image

from lstmcli.child import Died
from lstmcli.errors import Error, parsing
from lstmcli.inputs import apart, fax, pdfium
from lstmcli.inputs.limits import Size

T = TypeVar("T")

PIXELS_PER_INCH = 200  # of a page's coordinates, however finely it is drawn
MAX_PAGE_PIXELS = 100_000_000  # A0 has 62 million
_LARGE_PAGE_PIXELS = 16_000_000  # A2 has 15 million. A photo on more was saved with no real size
_FINEST_PIXELS = 12_000_000  # of a page that is drawn more finely, for its small print


def _in_pdfium(function: Callable[..., T], *arguments: object) -> T:
    with parsing("PDF", "download, scan or save it again"):
        try:
            value, printed = apart.call(function, *arguments)
        except (Died, MemoryError):
            raise Error(
                f"the PDF is damaged, or drawing it is past the limit of "
                f"{apart.MAX_BYTES / 10**9:g} GB or {apart.MAX_SECONDS} seconds; print it to a "
                "new PDF, or save it as images"
            ) from None
        if fax.complaint(printed):
            raise ValueError(pdfium.DAMAGED_IMAGE)
        return value


def count_pages(source: str | bytes) -> int:
    return _in_pdfium(pdfium.count_pages, source)


def render_page(
    source: str | bytes, number: int, shrink: Callable[[Size], float]
) -> tuple[Image.Image, Size, bool]:
    """Page `number`, from 1: its picture, its size, and whether the file has others. A large page
    that is one photo is drawn no finer than the photo is, or than `shrink` says is enough. A
    `shrink` above 1 asks for a finer picture than usual."""
    page = _in_pdfium(pdfium.inspect_page, source, number)
    # A shade under, since PDF's sizes are floats.
    width, height = (math.ceil(side * PIXELS_PER_INCH * (1 - 1e-6)) for side in page.inches)
    share = 1.0
    if page.photo_pixels and width * height > _LARGE_PAGE_PIXELS:
        # By halves, since PDFium then decodes a JPEG no more finely than it is drawn.
        share, enough = math.sqrt(page.photo_pixels / (width * height)), shrink((width, height))
        while share / 2 >= enough:
            share /= 2
        share = min(1, share)
    elif (zoom := shrink((width, height))) > 1:
        most = min(_FINEST_PIXELS, page.photo_pixels or _FINEST_PIXELS)
        share = max(1, min(zoom, math.sqrt(most / (width * height))))
    if width * height * share**2 > MAX_PAGE_PIXELS:
        raise Error(
            f"the page is {page.inches[0]:.0f}×{page.inches[1]:.0f} inches, past the limit of "
            f"{MAX_PAGE_PIXELS // 10**6} megapixels at {PIXELS_PER_INCH} an inch; save it on "
            "smaller paper"
        )
    size = max(1, round(width * share)), max(1, round(height * share))
    pixels = _in_pdfium(pdfium.draw_page, source, number, size)
    return Image.frombytes("RGB", size, pixels), (width, height), page.has_others
