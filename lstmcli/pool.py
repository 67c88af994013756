"""A streaming, ordered `map` over loky's worker processes, which need no `__main__` guard."""

import multiprocessing
import os
import queue
import re
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import loky

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_IN_HAND_PER_WORKER = 16  # so that one slow item does not idle the other workers
_WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # So that glibc keeps a freed array's memory for the next, as `cli/main.py` has it do.
    "MALLOC_MMAP_THRESHOLD_": str(30 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(60 << 20),
    "PYTHONSAFEPATH": "1",  # a random.py among the user's files is not the standard library's
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a worker restarted for its size would lack `_function`
}

_function: Callable[[Any], Any]  # in a worker


def usable_cores() -> int:
    """Heeds affinity and a container's limit, and PYTHON_CPU_COUNT in any version of Python."""
    chosen = os.environ.get("PYTHON_CPU_COUNT", "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else int(loky.cpu_count())


def _prepare_worker(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # and so is stdout

    def end_with_parent() -> None:
        multiprocessing.connection.wait([parent])  # it closes however the parent ends
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _set_function(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function


def _call(item: Any) -> Any:
    return _function(item)


def _start_worker(function: Callable[[Any], Any], parent: Connection) -> Any:
    worker = loky.ProcessPoolExecutor(
        max_workers=1, initializer=_prepare_worker, initargs=[parent], env=_WORKER_ENVIRONMENT
    )
    if os.name == "posix":  # the mask is inherited, which covers the time before `_prepare_worker`
        resource_tracker.ensure_running()  # first, since it lifts the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    worker.submit(_set_function, function).result()  # a start would hang on so large an argument
    return worker


def map_in_order(
    function: Callable[[Item], Answer],
    items: Iterator[Item],
    jobs: int,
    on_death: Callable[[Item, str], Answer],
) -> Generator[Answer, None, None]:
    """Each answer as soon as it and all before it are ready. `items` may be endless, and is
    consumed from another thread, so that waiting for an item never holds back an answer."""
    if multiprocessing.current_process().daemon or not (sys.stdout and sys.stderr):
        yield from map(function, items)  # such a process can start no others
        return
    ours, theirs = multiprocessing.Pipe()
    # A death breaks a whole executor, so each worker has its own, and loses only its one item.
    workers: dict[int, Any] = {}  # by the thread that waits on it

    def answer(item: Item) -> Answer:
        thread = threading.get_ident()
        try:
            if thread not in workers:
                workers[thread] = _start_worker(function, theirs)
            return workers[thread].submit(_call, item).result()  # type: ignore[no-any-return]
        except OSError:  # no more processes, or no shared memory for their locks
            return function(item)
        except loky.BrokenProcessPool as death:
            workers.pop(thread, None)
            code = re.search(r"\((-?)(\d+)\)}", str(death))
        how = f"{'signal' if code[1] else 'exit code'} {code[2]}" if code else "cause unknown"
        return on_death(item, how)

    threads = ThreadPoolExecutor(jobs)
    in_order: queue.Queue[Future[Answer] | BaseException | None]
    in_order = queue.Queue(jobs * _IN_HAND_PER_WORKER)

    def feed() -> None:
        try:
            for item in items:
                in_order.put(threads.submit(answer, item))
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
        if not sys.is_finalizing():  # by then loky has ended the workers, and threads cannot run
            threads.shutdown(wait=False, cancel_futures=True)
            ours.close()
            threads.shutdown()
            for worker in workers.values():
                worker.shutdown()
            while not in_order.empty():  # which lets `feed` end
                in_order.get()
