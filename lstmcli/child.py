"""Another Python process that makes calls for us. Unlike those of `multiprocessing`, it does not
run the caller's script again, and it ends when we do, however we end."""

import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar

import cloudpickle

from lstmcli.runtime import ONE_THREAD, tune_memory

T = TypeVar("T")

_READY = b"the answers follow\n"  # since Python's own start may print something


class Died(Exception):
    """Its message is the signal or the exit code."""


class Child:
    def __init__(self, stderr: IO[bytes] | int | None, *modules: str) -> None:
        """It imports `modules` before it is called."""
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as it; it._serve()", *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": path, "MALLOC_ARENA_MAX": "1"},
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        self._is_ready = False

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """`function` raises what it would raise here."""
        requests, answers = self.process.stdin, self.process.stdout
        assert requests
        assert answers
        try:
            cloudpickle.dump((function, arguments), requests)  # with any of the caller's classes
            requests.flush()
            self._is_ready = self._is_ready or any(line.endswith(_READY) for line in answers)
            value: T | Exception = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            code = self.end()
            raise Died(f"signal {-code}" if code < 0 else f"exit code {code}") from error
        except BaseException:  # its answer would be taken for the next call's
            self.end()
            raise
        if isinstance(value, Exception):
            raise value
        return value

    def end(self) -> int:
        with suppress(OSError), self.process:  # which closes the pipes
            self.process.kill()
        return self.process.wait()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends it to us too
    tune_memory()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    for module in sys.argv[1:]:
        importlib.import_module(module)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:  # the parent has gone, so the call in hand is for nobody
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    try:
        answers.write(_READY)
        while True:
            cloudpickle.dump(_outcome(*requests.get()), answers)
            answers.flush()
    finally:
        os._exit(1)


def _outcome(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        return error
