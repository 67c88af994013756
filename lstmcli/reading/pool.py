"""Worker processes for `stream`.

They are plain subprocesses that exchange pickles with us over pipes. Unlike `multiprocessing`,
that needs no `__main__` guard in the caller, works inside a daemon such as a Dask worker, tells
us which input a worker died on, and lets a worker end by itself if we are killed."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from lstmcli.errors import Error
from lstmcli.inputs.pictures import Contents, Source, source_name
from lstmcli.reading.reader import Reader
from lstmcli.reading.result import Result, failure

_IN_HAND_PER_WORKER = 16  # so that one slow image does not idle the other workers
_START = "import sys; sys.path[:] = sys.argv[1:]; from lstmcli.reading.pool import serve; serve()"

Slot = queue.SimpleQueue[Result | BaseException]


def serve() -> None:
    """A worker's life: take the reader, then answer each source until the pipe closes."""
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        reader = pickle.load(sys.stdin.buffer)
        while True:
            sys.stdout.buffer.write(pickle.dumps(reader.record(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()
    os._exit(0)


def _for_a_worker(source: Source | Error) -> Source | None:
    """None for what only this process can read: a pipe, one of our descriptors (as `<(command)`
    gives), or a PIL image that holds its file open."""
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        is_ours = os.fsdecode(path).startswith(("/dev/fd", "/dev/std", "/proc/"))
        return path if os.path.isfile(path) and not is_ours else None
    if isinstance(source, Image.Image):
        return None if getattr(source, "fp", None) else source
    return source if isinstance(source, Contents | np.ndarray) else None


class _Worker:
    """One process, started when it is first needed and again if it dies."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def _exchange(self, source: Source) -> Result:
        messages: list[Any] = [source]
        with self._lock:
            if self._stopped:
                raise Error("the run has ended")
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                    start_new_session=True,  # Ctrl-C is ours to handle
                )
                messages.insert(0, self._reader)
            requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        requests.write(b"".join(map(pickle.dumps, messages)))
        requests.flush()
        result: Result = pickle.load(answers)
        return result

    def record(self, source: Source | Error) -> Result:
        sendable = _for_a_worker(source)
        if sendable is None:
            return self._reader.record(source)
        try:
            return self._exchange(sendable)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            code = self._end_process()
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            reason = f"the worker reading it died ({how}); try it again, with fewer --jobs"
            return failure(Error(reason, source_name(sendable)))

    def _end_process(self) -> int:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return 0
            process.kill()
            for pipe in process.stdin, process.stdout:
                with contextlib.suppress(BrokenPipeError):
                    assert pipe
                    pipe.close()
            return process.wait()

    def stop(self) -> None:
        self._stopped = True
        self._end_process()


def read_in_pool(reader: Reader, sources: Iterator[Source | Error], jobs: int) -> Iterator[Result]:
    tasks: queue.SimpleQueue[tuple[Source | Error, Slot] | None] = queue.SimpleQueue()
    in_order: queue.SimpleQueue[Slot | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(jobs * _IN_HAND_PER_WORKER)
    ended = threading.Event()

    def feed() -> None:
        # In a thread of its own, so that waiting for more input never holds back a result.
        try:
            for source in sources:
                slot = Slot()
                in_order.put(slot)
                tasks.put((source, slot))
                room.acquire()
                if ended.is_set():
                    break
            in_order.put(None)
        except BaseException as error:
            in_order.put(error)

    def drive(worker: _Worker) -> None:
        while (task := tasks.get()) and not ended.is_set():
            try:
                task[1].put(worker.record(task[0]))
            except BaseException as error:
                task[1].put(error)

    workers = [_Worker(reader) for _ in range(jobs)]
    try:
        threading.Thread(target=feed, daemon=True).start()
        for worker in workers:
            threading.Thread(target=drive, args=[worker], daemon=True).start()
        while (slot := in_order.get()) is not None:
            outcome = slot if isinstance(slot, BaseException) else slot.get()
            if isinstance(outcome, BaseException):
                raise outcome
            room.release()
            yield outcome
    finally:
        ended.set()
        room.release()
        for worker in workers:
            tasks.put(None)
            worker.stop()
