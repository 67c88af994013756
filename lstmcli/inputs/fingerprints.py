"""Which picture a label was given for, since a scanner may use a file's name again."""

import functools
import hashlib
import io
import os


def fingerprint_of(file: io.BufferedIOBase) -> str:
    """Of the bytes and not the pixels, which another version of a decoder may give differently.
    The prefix keeps a spreadsheet from taking it for a number."""
    return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def fingerprint(path: str) -> str:
    """Empty if there is no such file. A file of many pages or many labels is read only once."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    found = os.stat(path)
    return _of_version(path, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@functools.lru_cache(maxsize=64)
def _of_version(path: str, version: object) -> str:
    with open(path, "rb") as file:
        return fingerprint_of(file)
