"""The one way from a page to its result:

page -> regions -> crops -> transcripts -> verdicts -> PageResult
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Generic, TypeVar

from lstmcli import reasons
from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.layout.regions import Crop
from lstmcli.page.picture import Picture, open_picture
from lstmcli.page.preview import photo_of
from lstmcli.results.pages import PageResult, R

Layout = TypeVar("Layout")
Transcribed = TypeVar("Transcribed")

_MOST_PIXELS = 25_000_000


class Reader(ABC, Generic[Layout, Transcribed, R]):
    """A command's settings, and its step for each stage. It is pickled for each worker."""

    kind: type[R]  # of its readings
    area: int  # how many pixels its first view of a picture wants
    group_size = 1  # pages that it gains by reading together
    keeps_photo = False  # of each page, for an overlay

    @abstractmethod
    def find_layout(self, picture: Picture) -> Layout:
        """Where the regions are, as plain data. See `layout/`."""

    @abstractmethod
    def cut(self, picture: Picture, layout: Layout) -> Iterable[list[Crop]]:
        """The writing of each region, in batches that fit in memory. See `layout/`."""

    @abstractmethod
    def recognise(self, crops: list[Crop]) -> list[Transcribed]:
        """What the models make of each crop. See `recognise/`."""

    @abstractmethod
    def judge(self, layout: Layout, transcripts: list[Transcribed]) -> PageResult[R]:
        """A reading for each region, with boxes in the picture's pixels. See `verdict/`."""

    def read_picture(self, picture: Picture) -> PageResult[R]:
        return read_layout(self, picture, self.find_layout(picture))

    def read_pictures(self, pictures: Sequence[Picture]) -> list[PageResult[R]]:
        return [self.read_picture(picture) for picture in pictures]

    def rejudge(self, result: PageResult[R]) -> PageResult[R]:
        """After a review has changed some readings, for the verdicts that rest on several."""
        return result


def read_page(reader: Reader[Any, Any, R], page: Page) -> PageResult[R]:
    """Raises `Error` if the page cannot be read."""
    with errors_for_path(page.name):
        return read_together(reader, [page])[0]


def read_together(reader: Reader[Any, Any, R], pages: Sequence[Page]) -> list[PageResult[R]]:
    """The results of the first few, which are as many as may be open at once."""
    pictures: list[Picture] = []
    pixels = 0
    with ExitStack() as files:
        for page in pages:
            pictures.append(files.enter_context(open_picture(page, reader.area)))
            if (pixels := pixels + math.prod(pictures[-1].page_size)) > _MOST_PIXELS:
                break
        results = reader.read_pictures(pictures)
        if reader.keeps_photo:
            results = [
                replace(r, photo=photo_of(p)) for r, p in zip(results, pictures, strict=True)
            ]
    return list(map(_placed, results, pages, pictures))


def read_layout(reader: Reader[Layout, Any, R], picture: Picture, layout: Layout) -> PageResult[R]:
    batches = reader.cut(picture, layout)
    transcripts = [each for crops in batches for each in reader.recognise(crops)]
    return reader.judge(layout, transcripts)


def _placed(result: PageResult[R], page: Page, picture: Picture) -> PageResult[R]:
    """Each reading is a record by itself, so it gets its page's name, notes and pixels."""
    notes = result.notes
    if picture.has_other_pages and page.number is None:
        notes += (reasons.OTHER_PAGES,)
    elif picture.is_animation:
        notes += (reasons.OTHER_FRAMES,)
    facts: dict[str, Any] = {"path": page.name, "page": page.number or 1, "notes": notes}
    turn: dict[str, Any] = {"rotate": picture.rotate}
    own = facts | turn if hasattr(result.readings[0], "rotate") else facts
    readings = [
        replace(each, **each.moved_boxes(picture.on_page), **own) for each in result.readings
    ]
    return replace(result, readings=readings, **facts, **turn)


def check_settings(ink: str, min_confidence: float | None) -> None:
    if ink not in ("auto", "dark", "light"):
        raise Error(f"ink must be 'auto', 'dark' or 'light', not {ink!r}")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise Error(f"min_confidence must be from 0 to 1, not {min_confidence}")
