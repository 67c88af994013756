"""A streaming, ordered `map` over loky's worker processes.

loky needs no `__main__` guard in the caller. Each worker has an executor to itself, because a
death breaks a whole executor: this way it costs only the item in hand, and we know which."""

import multiprocessing
import os
import queue
import re
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

import loky
from loky.backend import resource_tracker as loky_resource_tracker

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_IN_HAND_PER_WORKER = 16  # so that one slow item does not idle the other workers
# A round trip costs most of a millisecond, so quick items that are waiting travel together.
_CHUNK_SECONDS, _LARGEST_CHUNK = 0.04, 8
_WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # a random.py among the user's files is not the standard library's
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a worker restarted for its size would lack `_function`
}
# The trackers clean up after a killed program, and need not tell its user so.
_TRACKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}

_starting = threading.Lock()  # for the process-wide settings that a start needs changed
# In a worker:
_function: Callable[[Any], Any]
_parent: Connection  # it closes however the parent ends


def usable_cores() -> int:
    """Heeds affinity and a container's limit, and PYTHON_CPU_COUNT in any version of Python."""
    chosen = os.environ.get("PYTHON_CPU_COUNT", "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else int(loky.cpu_count())


def _prepare_worker(parent: Connection) -> None:
    global _parent
    _parent = parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # and so is stdout

    def end_with_parent() -> None:
        multiprocessing.connection.wait([parent])
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _set_function(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function


def _answer_chunk(items: list[Any]) -> list[Any]:
    answers = [_function(items[0])]
    for item in items[1:]:
        _parent.send_bytes(b"")  # so that it knows which item we are on, should we die
        answers.append(_function(item))
    return answers


def _start_trackers() -> None:
    """loky would start them itself, but with no way to set their environment."""
    with _starting:
        ours = {name: os.environ[name] for name in _TRACKER_ENVIRONMENT if name in os.environ}
        os.environ.update(_TRACKER_ENVIRONMENT)
        try:
            loky_resource_tracker.ensure_running()
            if os.name == "posix":
                resource_tracker.ensure_running()
        finally:
            for name in _TRACKER_ENVIRONMENT:
                del os.environ[name]
            os.environ.update(ours)


class _Worker(Generic[Item, Answer]):
    """One process, started when it is first needed and again if it dies."""

    def __init__(
        self, function: Callable[[Item], Answer], on_death: Callable[[Item, str], Answer]
    ) -> None:
        self._function, self._on_death = function, on_death
        self._executor: Any = None
        self._stopped = False

    def _start(self) -> None:
        if os.name == "posix":  # inherited, which covers the time before `_prepare_worker`
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with _starting:
            if self._stopped:
                raise RuntimeError("the run has ended")
            self._ours, self._theirs = multiprocessing.Pipe()
            executor = loky.ProcessPoolExecutor(
                max_workers=1,
                initializer=_prepare_worker,
                initargs=[self._theirs],
                env=_WORKER_ENVIRONMENT,
            )
            # A daemon, such as a Dask worker, may have no children, lest they outlive it.
            process = multiprocessing.current_process()
            was_daemon, process.daemon = process.daemon, False
            try:
                ready = executor.submit(_set_function, self._function)
            finally:
                process.daemon = was_daemon
            self._executor = executor
        ready.result()

    def answers(self, items: list[Item]) -> list[Answer]:
        if not items:
            return []
        try:
            if self._executor is None:
                try:
                    self._start()
                except OSError:  # no more processes, or no shared memory for their locks
                    return [self._function(item) for item in items]
            answers: list[Answer] = self._executor.submit(_answer_chunk, items).result()
            for _ in items[1:]:
                self._ours.recv_bytes()
            return answers
        except loky.BrokenProcessPool as death:
            code = re.search(r"\((-?)(\d+)\)}", str(death))
        how = f"{'signal' if code[1] else 'exit code'} {code[2]}" if code else "cause unknown"
        self._executor, at = None, 0
        while self._ours.poll():
            self._ours.recv_bytes()
            at += 1
        return [
            *self.answers(items[:at]),
            self._on_death(items[at], how),
            *self.answers(items[at + 1 :]),
        ]

    def stop(self) -> None:
        with _starting:
            self._stopped = True
        if executor := self._executor:
            executor.shutdown(kill_workers=True)


def _serve(
    worker: _Worker[Item, Answer], waiting: "queue.SimpleQueue[tuple[Item, Future[Answer]] | None]"
) -> None:
    """Pass what is waiting to one worker, until None comes."""
    size = 1
    while task := waiting.get():
        chunk = [task]
        with suppress(queue.Empty):
            while len(chunk) < size and (task := waiting.get_nowait()):
                chunk.append(task)
        if task is None:
            break
        start = time.perf_counter()
        try:
            answers = worker.answers([item for item, _ in chunk])
        except BaseException as error:
            chunk[0][1].set_exception(error)
            break
        for (_, future), answer in zip(chunk, answers, strict=True):
            future.set_result(answer)
        seconds_each = (time.perf_counter() - start) / len(chunk)
        size = min(_LARGEST_CHUNK, int(_CHUNK_SECONDS / seconds_each))


def map_in_order(
    function: Callable[[Item], Answer],
    items: Iterator[Item],
    jobs: int,
    on_death: Callable[[Item, str], Answer],
) -> Generator[Answer, None, None]:
    """Each answer as soon as it and all before it are ready. `items` may be endless, and is
    consumed from another thread, so that waiting for an item never holds back an answer."""
    if not (sys.stdout and sys.stderr):  # loky cannot start a process without them
        yield from map(function, items)
        return
    # Without pgrep or psutil, loky warns that it cannot find a worker's children. Ours have none.
    warnings.filterwarnings("ignore", "Failed to kill subprocesses", module="loky")
    _start_trackers()
    workers = [_Worker(function, on_death) for _ in range(jobs)]
    waiting: queue.SimpleQueue[tuple[Item, Future[Answer]] | None] = queue.SimpleQueue()
    in_order: queue.SimpleQueue[Future[Answer] | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(jobs * _IN_HAND_PER_WORKER)
    ended = threading.Event()

    def feed() -> None:
        try:
            for item in items:
                future: Future[Answer] = Future()
                in_order.put(future)
                waiting.put((item, future))
                room.acquire()
                if ended.is_set():
                    break
            in_order.put(None)
        except BaseException as error:
            in_order.put(error)

    try:
        threading.Thread(target=feed, daemon=True).start()
        for worker in workers:
            threading.Thread(target=_serve, args=[worker, waiting], daemon=True).start()
        while (future := in_order.get()) is not None:
            if isinstance(future, BaseException):
                raise future
            answer = future.result()
            room.release()
            yield answer
    finally:
        # By the interpreter's last moments, loky has ended the workers and threads cannot run.
        if not sys.is_finalizing():
            ended.set()
            room.release()
            for worker in workers:
                waiting.put(None)
                worker.stop()
