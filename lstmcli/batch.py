"""Reading many pages with any reader, in order and with a bounded number in hand."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sources import file_size
from lstmcli.pipeline import Reader, read_together
from lstmcli.results.pages import PageResult, R
from lstmcli.verdict.status import failure

_WORTH_A_POOL = 0.25  # seconds of reading so far; workers take about as long to start
# Small files gain most from a large group, and large ones from being shared among the workers.
_GROUP_BYTES, _USUAL_BYTES = 1_000_000, 20_000


def _read_group(reader: Reader[Any, Any, R], pages: list[Page]) -> list[PageResult[R]]:
    results: list[PageResult[R]] = []
    while rest := pages[len(results) :]:
        try:
            with errors_for_path(rest[0].name):
                results += read_together(reader, rest)
        except Error as error:
            if len(rest) == 1:
                return [*results, failure(reader.kind, rest[0], error.reason)]
            results += [each for page in rest for each in _read_group(reader, [page])]
    return results


def _groups(pages: Iterable[Page], size: int) -> Iterator[list[Page]]:
    group, total = [], 0
    for page in pages:
        group.append(page)
        total += file_size(page.source) or _USUAL_BYTES
        if len(group) == size or total >= _GROUP_BYTES:
            yield group
            group, total = [], 0
    yield from [group] if group else []


def _in_workers(
    reader: Reader[Any, Any, R], groups: Iterable[list[Page]], jobs: int
) -> Iterator[PageResult[R]]:
    from lstmcli.pool import map_in_order

    def on_death(group: list[Page], how: str) -> list[PageResult[R]]:
        if len(group) > 1:  # only the page that kills a worker is lost
            return list(_in_workers(reader, _groups(group, 1), 1))
        reason = f"the worker reading it died ({how}); try it again, with fewer --jobs"
        return [failure(reader.kind, group[0], reason)]

    detached = ([page.detached() for page in group] for group in groups)
    read = partial(_read_group, reader)
    with closing(map_in_order(read, detached, jobs, on_death)) as answers:
        yield from chain.from_iterable(answers)


def read_pages(
    reader: Reader[Any, Any, R], pages: Iterable[Page], jobs: int | None, are_at_hand: bool = False
) -> Generator[PageResult[R], None, None]:
    """Each page's result, which may be an error. With `jobs` None, start alone and bring in every
    core if the list proves long.

    Pages that `are_at_hand` are read in groups, which do not depend on `jobs`. Any others may
    be slow to come, so none waits for the next."""
    groups = _groups(pages, reader.group_size if are_at_hand else 1)
    if jobs is None:
        count, spent = 0, 0.0
        for group in groups:
            start = time.perf_counter()
            results = _read_group(reader, group)
            count, spent = count + len(group), spent + time.perf_counter() - start
            yield from results
            if count > 2 and spent > _WORTH_A_POOL:
                break
        else:
            return
        from lstmcli.pool import usable_cores

        jobs = usable_cores()
    if jobs == 1:
        yield from (result for group in groups for result in _read_group(reader, group))
    else:
        yield from _in_workers(reader, groups, jobs)


def read_all(
    reader: Reader[Any, Any, R], pages: Iterable[Page], jobs: int | None, are_at_hand: bool = False
) -> Generator[R, None, None]:
    """`read_pages`, a reading at a time."""
    with closing(read_pages(reader, pages, jobs, are_at_hand)) as results:
        for result in results:
            yield from result.readings
