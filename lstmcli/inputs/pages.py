"""A page is the unit of reading: which page of which source, how turned, and which part."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.decoding import Decoded, count_pages, decode_image
from lstmcli.inputs.limits import no_such_page
from lstmcli.inputs.sources import Source, open_source, reopenable, source_name

TURNS = (0, 90, 180, 270)
_END = 10**9  # later than any page


class Page(NamedTuple):
    source: Source | Decoded | Error  # what has already failed still gets its record
    number: int | None = None  # from 1; None is the first, with a note if there are others
    rotate: int = 0  # degrees clockwise, after EXIF
    crop: TypedBox | None = None  # of the turned page

    @property
    def name(self) -> str | None:
        return self.source.path if isinstance(self.source, Error) else source_name(self.source)

    def detached(self) -> "Page":
        """The same page in a form that another process can read later, whatever the caller does
        to its image or array meanwhile."""
        source = self.source
        try:
            with errors_for_path(self.name):
                if isinstance(source, Image.Image):
                    decoded = decode_image(source)
                    source = decoded._replace(image=decoded.image.copy())
                elif isinstance(source, np.ndarray):
                    source = source.copy()
                elif not isinstance(source, Decoded | Error):
                    source = reopenable(source)
        except Error as error:
            source = error
        return self._replace(source=source)


class PageNumbers(NamedTuple):
    spans: tuple[range, ...]

    @classmethod
    def parse(cls, text: str) -> "PageNumbers":
        """From `all`, or a list such as `1,3-5,9-`."""
        if text.strip().lower() == "all":
            return ALL_PAGES
        spans = []
        for part in text.split(","):
            found = re.fullmatch(r"\s*([0-9]{1,8})\s*(?:([-\u2013])\s*([0-9]{0,8}))?\s*", part)
            if not found:
                raise Error("give all, or numbers and ranges such as 1,3-5")
            first = int(found[1])
            last = int(found[3] or _END) if found[2] else first
            if not 1 <= first <= last:
                raise Error("pages count from 1, and a range goes upwards")
            spans.append(range(first, last + 1))
        return cls(tuple(spans))

    def among(self, count: int) -> Iterator[int]:
        return (page for page in range(1, count + 1) if any(page in span for span in self.spans))

    def first_missing(self, count: int) -> int | None:
        """The first page that is asked for by number, and lies past the `count` that there are."""
        named = (span[:1] if _END in span else span for span in self.spans)
        return min((max(span[0], count + 1) for span in named if span[-1] > count), default=None)


ALL_PAGES = PageNumbers((range(1, _END + 1),))


class Selection(NamedTuple):
    """What to read of every source: `--pages`, `--rotate` and `--crop`."""

    numbers: PageNumbers | None = None  # None for only the first
    rotate: int = 0
    crop: TypedBox | None = None

    def pages(self, sources: Iterable[Source | Error]) -> Iterator[Page]:
        for source in sources:
            page = Page(source, None, self.rotate, self.crop)
            yield from [page] if self.numbers is None else _numbered(page, self.numbers)


def _numbered(page: Page, numbers: PageNumbers) -> Iterator[Page]:
    source, count = page.source, 1
    try:
        with errors_for_path(page.name):
            if isinstance(source, Error):
                raise source
            if not isinstance(source, Image.Image | np.ndarray):
                source = reopenable(source)
                with open_source(source) as file:
                    count = count_pages(file)
    except Error as error:
        yield Page(error)
        return
    for number in numbers.among(count):
        yield page._replace(source=source, number=number)
    if missing := numbers.first_missing(count):
        yield Page(Error(no_such_page(missing, count).reason, page.name), missing)
