"""Calls made in a process apart, for decoders written in C that a bad file can crash, fill the
memory with, or make print a complaint and carry on."""

import atexit
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO, TypeVar

from lstmcli.child import Child
from lstmcli.errors import Error

T = TypeVar("T")

MAX_BYTES = 1_400_000_000  # enough for the largest image on the largest page
MAX_SECONDS = 60  # of processor time, for each call

_one_at_a_time = threading.Lock()
_children: dict[int, tuple[Child, IO[bytes]]] = {}  # by our own id, since a fork needs its own


def call(function: Callable[..., T], *arguments: object) -> tuple[T, bytes]:
    """Its value, and what it printed. Raises `Died` if it crashes or goes past a limit."""
    with _one_at_a_time:
        child, printed = _children.get(os.getpid(), (None, None))
        if not (child and printed and child.process.poll() is None):
            _end()
            printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            child = Child(printed)
            _children[os.getpid()] = child, printed
        printed.truncate(printed.seek(0))
        value = child.call(_within_limits, function, *arguments)
        printed.seek(0)
        return value, printed.read()


@atexit.register
def _end() -> None:
    if ours := _children.pop(os.getpid(), None):
        ours[0].end()
        ours[1].close()


def _within_limits(function: Callable[..., T], *arguments: object) -> T:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] <= MAX_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        return function(*arguments)
    except (Error, MemoryError):
        raise
    except Exception as error:  # the parent would have to import the decoder to receive it
        raise ValueError(str(error)) from None
