"""The forms in which an image reaches us, and the file behind each."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from numpy.typing import NDArray
from PIL import Image

from lstmcli.errors import Error

_MAX_PIPED_BYTES = 1_000_000_000


class Contents(NamedTuple):
    """An image file that is already in memory: stdin, or a member of a zip."""

    name: str
    data: bytes


Source = str | os.PathLike[str] | Contents | Image.Image | NDArray[Any]


def source_name(source: object) -> str | None:
    if isinstance(source, Contents):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def file_size(source: object) -> int | None:
    """In bytes. None for what is no file, or is a missing one."""
    if isinstance(source, Contents):
        return len(source.data)
    name = source_name(source)
    return os.path.getsize(name) if name and os.path.isfile(name) else None


def read_pipe(pipe: IO[bytes]) -> bytes:
    data = bytearray()
    while block := pipe.read(1 << 20):
        data += block
        if len(data) > _MAX_PIPED_BYTES:
            raise Error("more than 1 GB came through the pipe; send one image")
    return bytes(data)


@contextmanager
def open_source(source: object) -> Iterator[IO[bytes]]:
    """A file that can seek, from a path or from `Contents`."""
    if isinstance(source, Contents):
        yield io.BytesIO(source.data)
    elif not isinstance(source, str | os.PathLike):
        raise Error(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    elif "\0" in os.fspath(source):
        raise Error("a path cannot hold a NUL; for a list from `find -print0`, add -0")
    else:
        with open(source, "rb") as file:
            yield file if file.seekable() else io.BytesIO(read_pipe(file))


def reopenable(source: object) -> str | Contents:
    """The path, if any process can open it any number of times. Otherwise what it holds, as for
    a pipe, or for one of our own descriptors, which `<(command)` names."""
    if isinstance(source, Contents):
        return source
    name = source_name(source) or ""
    if os.path.isfile(name) and not name.startswith(("/dev/fd", "/dev/std", "/proc/")):
        return name
    with open_source(source) as file:
        return Contents(name, read_pipe(file))
