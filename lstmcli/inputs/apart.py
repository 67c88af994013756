"""Calls made in a process apart, for decoders written in C that a bad file can crash, fill the
memory with, or make print a complaint and carry on."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from lstmcli.errors import Error

T = TypeVar("T")

MAX_BYTES = 1_400_000_000  # enough for the largest image on the largest page
MAX_SECONDS = 60  # of processor time, for each call


class Exhausted(Exception):
    """The call crashed, or went past a limit."""


class Outcome(NamedTuple, Generic[T]):
    value: T
    printed: bytes  # on stderr


class _Process:
    def __init__(self) -> None:
        self.owner = os.getpid()  # a forked copy of the program must start its own
        self.stderr = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as it; it._serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is ours to handle; it ends when its stdin closes
        )
        atexit.register(self.end)

    def call(self, *request: object) -> Outcome[Any]:
        assert self.child.stdin
        assert self.child.stdout
        self.stderr.truncate(self.stderr.seek(0))
        pickle.dump(request, self.child.stdin)
        self.child.stdin.flush()
        value = pickle.load(self.child.stdout)
        self.stderr.seek(0)
        return Outcome(value, self.stderr.read())

    def end(self) -> None:
        atexit.unregister(self.end)
        if self.owner == os.getpid():
            self.child.kill()
            self.child.wait()


_one_at_a_time = threading.Lock()
_process: _Process | None = None


def call(function: Callable[..., T], *arguments: object) -> Outcome[T]:
    """`function` is found by its name, and raises what it would raise here."""
    global _process
    with _one_at_a_time:
        if not (_process and _process.owner == os.getpid() and _process.child.poll() is None):
            _process = _Process()
        try:
            outcome = _process.call(function, arguments)
        except BaseException as error:
            _process.end()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise Exhausted from error
            raise
    if isinstance(outcome.value, Exception):
        raise outcome.value
    return outcome


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < MAX_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        try:
            value = function(*arguments)
        except Exception as error:
            value = error if isinstance(error, Error | MemoryError) else ValueError(str(error))
        pickle.dump(value, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del value, arguments
