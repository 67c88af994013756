"""Writing files so that nothing is lost: whole or not at all, and never over another unasked."""

import os
from pathlib import Path

from lstmcli.errors import Error, about


def check_writable(path: Path, force: bool) -> None:
    """Fail now, before the work whose result would go to `path`."""
    with about(path):
        if path.is_dir():
            raise Error("is a folder; name a file")
        if path.exists() and not path.is_file():
            raise Error("is not a regular file; name one")
        if os.path.lexists(path) and not force:
            raise Error("already exists; add --force to replace it")
        if not path.parent.is_dir():
            raise Error("its folder does not exist; create it first")
        if not os.access(path.parent, os.W_OK):
            raise Error("its folder is read-only; choose another")


def write_atomically(contents: dict[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in."""
    drafts = {path: path.with_name(f".{os.urandom(6).hex()}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            with about(path):
                draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            with about(path):
                draft.replace(path)
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
