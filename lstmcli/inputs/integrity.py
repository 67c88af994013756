"""Damage that Pillow would decode past without a word, into wrong pixels."""

import ctypes
import functools
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from PIL import _imaging

_BLOCK = 1 << 20
_libtiff_errors: list[tuple[bytes, bytes]] = []  # the function's name, and its message's format


def check_png(file: IO[bytes]) -> None:
    """Pillow checks the checksum of every chunk but those that hold the pixels."""
    file.seek(8)
    while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
        length, kind = struct.unpack(">I4s", head)
        if kind != b"IDAT":
            file.seek(length + 4, 1)
            continue
        checksum = zlib.crc32(kind)
        while length and (block := file.read(min(length, _BLOCK))):
            checksum, length = zlib.crc32(block, checksum), length - len(block)
        stored = file.read(4)
        if len(stored) == 4 and stored != checksum.to_bytes(4):  # Pillow finds a file cut short
            raise ValueError("the checksum of its pixels is wrong")


_note_libtiff_error = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)(
    lambda function, message, arguments: _libtiff_errors.append((function or b"", message))
)


@functools.cache
def _libtiff_handler_setter() -> Any:
    """None where Pillow's build hides libtiff's functions, as on Windows."""
    setter = getattr(ctypes.CDLL(_imaging.__file__), "TIFFSetErrorHandler", None)
    if setter:
        setter.argtypes, setter.restype = [ctypes.c_void_p], ctypes.c_void_p
    return setter


@contextmanager
def libtiff_errors_raised() -> Iterator[None]:
    """libtiff prints its errors and goes on. Those about the pixels are raised here instead, and
    those about mere tags are dropped. For one thread at a time."""
    set_handler = _libtiff_handler_setter() or (lambda handler: None)
    _libtiff_errors.clear()
    theirs = set_handler(_note_libtiff_error)
    try:
        yield
    finally:
        set_handler(theirs)
    for function, message in _libtiff_errors:
        if b"Decode" in function:
            raise ValueError(message.split(b" at ")[0].split(b"%")[0].decode().lower())
