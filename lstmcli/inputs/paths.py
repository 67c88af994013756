"""From what was typed on the command line to images, one at a time and in order."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from heapq import merge
from itertools import islice
from typing import IO

from lstmcli.errors import Error, describe, errors_for_path
from lstmcli.inputs.sources import Contents, read_pipe

EXTENSIONS = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".bmp", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".jp2", ".j2k", ".jpx", ".ico"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".svg", ".eps", ".pdf"),
)
_LONGEST_PATH = 65_536

# An input that has already failed travels as its error, so that it still gets its record.
Input = str | Contents | Error


def natural_key(name: str) -> str:
    """Sorts box2 before box10. One string, since a folder may hold very many names."""
    numbered = re.sub(r"0*([0-9]+)", lambda n: f"0{chr(len(n[1]))}{n[1]}", name.casefold())
    return f"{numbered}\0{name}"


def is_image_name(name: str) -> bool:
    return not name.startswith(".") and name.lower().endswith(EXTENSIONS)


def _packed_names(folder: str) -> Iterator[str]:
    """The folder's images and subfolders in natural order. Sorted runs are held as one string
    each and merged, which takes a tenth of the memory of a list of names."""
    runs = []
    with os.scandir(folder) as entries:
        names = (
            entry.name
            for entry in entries
            if is_image_name(entry.name)
            or (not entry.name.startswith(".") and os.path.isdir(entry))
        )
        while run := sorted(islice(names, 4096), key=natural_key):
            runs.append("\0".join(run))
    unpacked = ((name[0] for name in re.finditer("[^\0]+", run)) for run in runs)
    return merge(*unpacked, key=natural_key)


def walk(folder: str, avoid: tuple[str, ...] = ()) -> Iterator[str | Error]:
    """`avoid` holds the real paths of the folders above, which a link may lead back to."""
    avoid = (*avoid, os.path.realpath(folder))
    try:
        names = _packed_names(folder)
    except OSError as error:
        yield Error(describe(error), folder)
        return
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path):
            if os.path.realpath(path) not in avoid:
                yield from walk(path, avoid)
        elif os.path.exists(path):
            # Nobody named it, so nobody may be writing to it: opening it could wait for ever.
            yield Error("is a pipe or a device; name it directly to read it", path)
        else:
            yield path


@contextmanager
def _open_stream(path: str) -> Iterator[IO[bytes]]:
    """Unbuffered, so that a read returns what has arrived and holds no lock at exit."""
    with (
        errors_for_path(path),
        open(0 if path == "-" else path, "rb", 0, closefd=path != "-") as stream,
    ):
        yield stream


def read_stdin() -> Contents:
    with _open_stream("-") as stream:
        return Contents("-", read_pipe(stream))


def _as_meant(line: str) -> list[str]:
    """Without stray spaces or the quotes of Windows's "Copy as path", and split where an old Mac
    ends a line, unless a file has that very name."""
    bare = [part.strip().removeprefix('"').removesuffix('"') for part in line.split("\r")]
    return [line] if bare == [line] or os.path.lexists(line) else bare


def listed_paths(path: str, null_separated: bool) -> Iterator[str]:
    """The paths in a list, each as soon as its line is whole."""
    separator = b"\0" if null_separated else b"\n"
    rest = b""
    with _open_stream(path) as stream:
        while True:
            block = stream.read(65_536)
            *lines, rest = (rest + (block or separator)).split(separator)
            for line in lines:
                if line.startswith((b"\xff\xfe", b"\xfe\xff")):
                    raise Error("the list is saved as UTF-16; save it as UTF-8")
                if b"\0" in line:
                    raise Error("the list has NUL bytes; add -0 if they separate its paths")
                # As os.fsdecode does, but for Windows, where it raises on what is not UTF-8.
                name = line.decode(sys.getfilesystemencoding(), "surrogateescape")
                name = name.removeprefix("\ufeff")
                names = [name] if null_separated else _as_meant(name.removesuffix("\r"))
                yield from ("./-" if name == "-" else name for name in names if name.strip())
            if len(rest) > _LONGEST_PATH:
                raise Error("this is not a list of paths, one a line (or ended by NUL, with -0)")
            if not block:
                return


def expand(
    paths: Iterable[str], passes_over: Callable[[str], bool] = lambda path: False
) -> Iterator[Input]:
    """Each folder becomes its images, but for those that it `passes_over`; `-` becomes stdin."""
    for path in paths:
        if path == "-":
            try:
                yield read_stdin()
            except Error as error:
                yield error
        elif os.path.isdir(path):
            images = (x for x in walk(path) if isinstance(x, Error) or not passes_over(x))
            yield next(images, Error("no images in this folder; check the path", path))
            yield from images
        else:
            yield path
