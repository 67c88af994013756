"""Bounds on what a damaged file can make a parser take."""

import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lstmcli.errors import Error
from lstmcli.porting.importers.obstacles import unsupported

MAX_LAYERS = 1000
MAX_ZIP_ENTRIES = 100_000
_PARSER_BYTES = 100_000_000


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Error(f"has {count:,} {what}, past the limit of {limit:,}; use a smaller model")


@contextmanager
def memory_limit(data_bytes: int = 0) -> Iterator[None]:
    """Let the process grow by only `data_bytes` and a parser's own needs.

    HDF5 and protobuf allocate whatever a file's lengths ask for, before we can look at them."""
    if sys.platform != "linux":  # no other system enforces such a limit
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    limits = [in_use + _PARSER_BYTES + data_bytes, *set(before) - {resource.RLIM_INFINITY}]
    resource.setrlimit(resource.RLIMIT_AS, (min(limits), before[1]))
    try:
        yield
    except MemoryError as error:  # which is the file's fault, and not the machine's
        raise ValueError("it asks for far more memory than its weights need") from error
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with memory_limit():
        archive = zipfile.ZipFile(path)
    with archive:
        check_count(len(archive.infolist()), MAX_ZIP_ENTRIES, "zip entries")
        # zipfile unpacks bzip2 and LZMA whole, however little is asked for.
        bounded = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
        if any(member.compress_type not in bounded for member in archive.infolist()):
            raise unsupported("a zip compressed with anything but deflate", "save it again")
        yield archive
