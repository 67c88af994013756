"""Reading pages with any reader: one, or many in order with a bounded number in hand."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.inputs.pictures import Picture, open_picture
from lstmcli.reading.result import Reading

R = TypeVar("R", bound=Reading)

_WORTH_A_POOL = 0.25  # seconds of reading so far; workers take about as long to start
_OTHER_PAGES = "only the first page was read; add --pages all to read the others"
_OTHER_FRAMES = "only the first page was read; split the file to read the others"


class PageReader(Protocol[R]):
    """All that differs between the commands that read. It is pickled for each worker."""

    @property
    def result_type(self) -> type[R]: ...

    @property
    def area(self) -> int:
        """How many pixels its first view of a picture wants."""

    def read_picture(self, picture: Picture) -> list[R]:
        """At least one result, with no path or page, and with boxes in the picture's pixels."""


def read_page(reader: PageReader[R], page: Page) -> list[R]:
    """Raises `Error` if the page cannot be read."""
    with errors_for_path(page.name), open_picture(page, reader.area) as picture:
        results = reader.read_picture(picture)
    note = _OTHER_FRAMES if picture.is_animation else None
    if picture.has_other_pages and page.number is None:
        note = _OTHER_PAGES
    return [
        replace(
            result.with_boxes_moved(picture.on_page),
            path=page.name,
            page=page.number or 1,
            reason="; ".join(filter(None, [result.reason, note])) or None,
        )
        for result in results
    ]


def _failure(reader: PageReader[R], page: Page, reason: str) -> list[R]:
    return [reader.result_type(page.name, "error", page=page.number, reason=reason)]


def _results_or_failure(reader: PageReader[R], page: Page) -> list[R]:
    try:
        return read_page(reader, page)
    except Error as error:
        return _failure(reader, page, error.reason)


def read_pages(
    reader: PageReader[R], pages: Iterable[Page], jobs: int | None
) -> Generator[list[R], None, None]:
    """Each page's results, or its one error. With `jobs` None, start alone and bring in every
    core if the list proves long."""
    remaining, read = iter(pages), partial(_results_or_failure, reader)
    if jobs is None:
        spent = 0.0
        for count, page in enumerate(remaining):
            start = time.perf_counter()
            results = read(page)
            spent += time.perf_counter() - start
            yield results
            if count > 1 and spent > _WORTH_A_POOL:
                break
        else:
            return
        from lstmcli.reading.pool import usable_cores

        jobs = usable_cores()
    if jobs == 1:
        yield from map(read, remaining)
        return
    from lstmcli.reading.pool import map_in_order

    def on_death(page: Page, how: str) -> list[R]:
        reason = f"the worker reading it died ({how}); try it again, with fewer --jobs"
        return _failure(reader, page, reason)

    yield from map_in_order(read, map(Page.detached, remaining), jobs, on_death)


def read_all(
    reader: PageReader[R], pages: Iterable[Page], jobs: int | None
) -> Generator[R, None, None]:
    """`read_pages`, a result at a time."""
    with closing(read_pages(reader, pages, jobs)) as results_by_page:
        for results in results_by_page:
            yield from results
