"""Writing files so that nothing is lost: whole or not at all, and never over another unasked."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lstmcli.errors import Error, errors_for_path

_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until the block ends. Yields those that have come,
    so that long work can stop early."""
    received: list[int] = []
    previous = {}
    try:
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    previous[number] = signal.signal(number, lambda came, _: received.append(came))
        yield received
    except Error:
        received.clear()  # the program is ending anyway, and must say why
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _through_links(path: Path) -> Path:
    return Path(os.path.realpath(path))


def check_writable(path: Path, force: bool, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Fail now, before the work whose result would go to `path`. Not even `force` replaces one
    of the `inputs`."""
    with errors_for_path(path):
        if path.is_dir():
            raise Error("is a folder; name a file")
        if path.exists() and not path.is_file():
            raise Error("is not a regular file; name one")
        if path.exists() and any(os.path.exists(each) and path.samefile(each) for each in inputs):
            raise Error("is the input too; give the output another name")
        if os.path.lexists(path) and not force:
            raise Error("already exists; add --force to replace it")
        folder = _through_links(path).parent
        if not folder.is_dir():
            raise Error("its folder does not exist; create it first")
        if not os.access(folder, os.W_OK):
            raise Error("its folder is read-only; choose another")


def create_new(path: Path, copy: int = 1) -> tuple[Path, int]:
    """Create the first of NAME, NAME-2, NAME-3... that is free, and give it with its number."""
    while True:
        numbered = path if copy == 1 else path.with_stem(f"{path.stem}-{copy}")
        with suppress(FileExistsError):
            numbered.touch(exist_ok=False)
            return numbered, copy
        copy += 1


def write_atomically(contents: dict[Path, bytes], force: bool = True) -> None:
    """Write every file beside its place, and only then move them in. With `force`, a file that
    is there keeps its mode and the links to it. Without, it stays, and ours gets another name."""
    targets = {path: _through_links(path) if force else path for path in contents}
    drafts = {path: targets[path].with_name(f".{os.urandom(6).hex()}.tmp") for path in contents}
    with deferred_signals():
        try:
            for path, draft in drafts.items():
                with errors_for_path(path), open(draft, "xb") as file:
                    if force and targets[path].exists():
                        draft.chmod(targets[path].stat().st_mode & 0o777)
                    file.write(contents[path])
            for path, draft in drafts.items():
                with errors_for_path(path):
                    if not force:
                        targets[path], _ = create_new(path)
                    draft.replace(targets[path])
        finally:
            for draft in drafts.values():
                if os.path.lexists(draft):
                    draft.unlink()
    for path, target in targets.items():
        if not force and target != path:
            raise Error(f"was made by something else meanwhile, so ours is in {target}", path)
