"""Reading many images: in order, as each is ready, with a bounded number in hand."""

import os
import time
from collections.abc import Generator, Iterable

from lstmcli.errors import Error
from lstmcli.inputs.pictures import Source
from lstmcli.reading.reader import Reader
from lstmcli.reading.result import Result

_WORTH_A_POOL = 0.25  # seconds of reading so far; workers take about as long to start


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def read_all(
    reader: Reader, sources: Iterable[Source | Error], jobs: int | None
) -> Generator[Result, None, None]:
    """With `jobs` None, start alone and bring in every core if the list proves long."""
    remaining = iter(sources)
    workers = jobs or usable_cores()
    if jobs is None or workers == 1:
        spent = 0.0
        for count, source in enumerate(remaining):
            start = time.perf_counter()
            result = reader.record(source)
            spent += time.perf_counter() - start
            yield result
            if workers > 1 and count > 1 and spent > _WORTH_A_POOL:
                break
        else:
            return
    from lstmcli.reading.pool import read_in_pool

    yield from read_in_pool(reader, remaining, workers)
