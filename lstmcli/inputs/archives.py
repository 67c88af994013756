"""Zip files, within limits."""

import struct
import zipfile

from lstmcli.errors import Error

MAX_ENTRIES = 500_000
MAX_MEMBER_BYTES = 250_000_000
_MAX_DIRECTORY_BYTES = 200 * MAX_ENTRIES
_LONGEST_TAIL = 66_000  # the records that end a zip, and its comment


def open_zip(path: str) -> zipfile.ZipFile:
    """`zipfile` lists every entry as it opens, so their number is checked first."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, 2) - _LONGEST_TAIL))
        tail = file.read()
    entries = size = 0
    if (end := tail.rfind(b"PK\5\6")) >= 0:
        entries, size = struct.unpack_from("<HI", tail, end + 10)
        if tail[max(0, end - 76) :].startswith(b"PK\6\6"):  # Zip64 has wider fields before it
            entries, size = struct.unpack_from("<QQ", tail, end - 76 + 32)
    if entries > MAX_ENTRIES or size > _MAX_DIRECTORY_BYTES:
        raise Error(f"is past the limit of {MAX_ENTRIES:,} entries; unpack it, and name the folder")
    return zipfile.ZipFile(path)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_MEMBER_BYTES:
        raise Error(f"is past the limit of {MAX_MEMBER_BYTES // 10**6} MB in a zip; unpack it")
    if member.flag_bits & 1:
        raise Error("is locked with a password; unpack the zip, and name the folder")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # unpacks no more than that, whatever it holds
