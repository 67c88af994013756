"""Reading many pages with any reader, in order and with a bounded number in hand."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any

from lstmcli.errors import Error
from lstmcli.inputs.pages import Page
from lstmcli.pipeline import Reader, read_page
from lstmcli.results import PageResult, R
from lstmcli.verdict.status import failure

_WORTH_A_POOL = 0.25  # seconds of reading so far; workers take about as long to start


def _result_or_failure(reader: Reader[Any, Any, R], page: Page) -> PageResult[R]:
    try:
        return read_page(reader, page)
    except Error as error:
        return failure(reader.kind, page, error.reason)


def read_pages(
    reader: Reader[Any, Any, R], pages: Iterable[Page], jobs: int | None
) -> Generator[PageResult[R], None, None]:
    """Each page's result, which may be an error. With `jobs` None, start alone and bring in every
    core if the list proves long."""
    remaining, read = iter(pages), partial(_result_or_failure, reader)
    if jobs is None:
        spent = 0.0
        for count, page in enumerate(remaining):
            start = time.perf_counter()
            result = read(page)
            spent += time.perf_counter() - start
            yield result
            if count > 1 and spent > _WORTH_A_POOL:
                break
        else:
            return
        from lstmcli.pool import usable_cores

        jobs = usable_cores()
    if jobs == 1:
        yield from map(read, remaining)
        return
    from lstmcli.pool import map_in_order

    def on_death(page: Page, how: str) -> PageResult[R]:
        reason = f"the worker reading it died ({how}); try it again, with fewer --jobs"
        return failure(reader.kind, page, reason)

    yield from map_in_order(read, map(Page.detached, remaining), jobs, on_death)


def read_all(
    reader: Reader[Any, Any, R], pages: Iterable[Page], jobs: int | None
) -> Generator[R, None, None]:
    """`read_pages`, a reading at a time."""
    with closing(read_pages(reader, pages, jobs)) as results:
        for result in results:
            yield from result.readings
