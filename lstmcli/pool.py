"""A streaming, ordered `map` over worker processes."""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from lstmcli.child import Child, Died

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_IN_HAND_PER_WORKER = 16  # so that one slow item does not idle the other workers

_function: Callable[[Any], Any]  # in a worker
_early: list[Child] = []  # started, and not yet given any work


def usable_cores() -> int:
    """Heeds affinity and a container's limit, and PYTHON_CPU_COUNT in any version of Python."""
    import loky

    chosen = os.environ.get("PYTHON_CPU_COUNT", "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else int(loky.cpu_count())


def _new_worker(*modules: str) -> Child:
    return Child(None if sys.stderr else subprocess.DEVNULL, *modules)


@contextmanager
def early_worker(module: str) -> Iterator[None]:
    """One starts now and imports `module`, on a core that would be idle during our own imports."""
    with suppress(OSError):  # no more processes
        _early.append(_new_worker(module))
    try:
        yield
    finally:
        if _early:
            _early.pop().end()


def _set_function(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function


def _call(item: Any) -> Any:
    return _function(item)


def map_in_order(
    function: Callable[[Item], Answer],
    items: Iterator[Item],
    jobs: int,
    on_death: Callable[[Item, str], Answer],
) -> Generator[Answer, None, None]:
    """Each answer as soon as it and all before it are ready. `items` may be endless, and is
    consumed from another thread, so that waiting for an item never holds back an answer."""
    workers: dict[int, Child] = {}  # by place
    free_places: queue.LifoQueue[int] = queue.LifoQueue()  # so no more start than are needed
    for place in range(jobs):
        free_places.put(place)
    in_order: queue.Queue[Future[Answer] | BaseException | None]
    in_order = queue.Queue(jobs * _IN_HAND_PER_WORKER)
    starting, is_over = threading.Lock(), threading.Event()

    def worker_at(place: int) -> Child:
        if place not in workers:
            with starting:
                if is_over.is_set():
                    raise Died
                workers[place] = _early.pop() if _early else _new_worker()
            workers[place].call(_set_function, function)
        return workers[place]

    def answer(place: int, item: Item) -> Answer:
        try:
            return worker_at(place).call(_call, item)  # type: ignore[no-any-return]
        except OSError:  # no more processes
            return function(item)
        except Died as death:
            if is_over.is_set():
                raise
            del workers[place]
            return on_death(item, str(death))

    def settle(future: Future[Answer], place: int, item: Item) -> None:
        try:
            future.set_result(answer(place, item))
        except BaseException as error:
            future.set_exception(error)
        free_places.put(place)

    def feed() -> None:
        try:
            for item in items:
                in_order.put(future := Future[Answer]())
                work = future, free_places.get(), item
                if is_over.is_set():
                    return
                threading.Thread(target=settle, args=work, daemon=True).start()
            in_order.put(None)
        except BaseException as error:
            in_order.put(error)

    try:
        threading.Thread(target=feed, daemon=True).start()
        while (future := in_order.get()) is not None:
            if isinstance(future, BaseException):
                raise future
            yield future.result()
    finally:
        if not sys.is_finalizing():  # by then threads cannot run, and the workers end with us
            with starting:
                is_over.set()
            for worker in list(workers.values()):
                worker.end()
            while not in_order.empty():  # which lets `feed` end
                in_order.get()
