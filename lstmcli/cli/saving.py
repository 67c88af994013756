"""`-o`: a file that is written when the run ends, and under another name if that is too early."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import click

from lstmcli.cli.output import report
from lstmcli.errors import Error, errors_for_path
from lstmcli.files import check_writable, create_new, deferred_signals, write_atomically

if TYPE_CHECKING:
    from lstmcli.cli.batch import Batch, Keep
    from lstmcli.results.pages import PageResult


class Document(Protocol):
    notes: dict[str, str]  # for stderr, by their kind

    def add(self, page: "PageResult[Any]") -> None: ...

    def finish(self) -> bytes:
        """Empty if no page had anything for it."""


def check_output(path: Path, force: bool, batch: "Batch") -> None:
    """Fail now, before anything is read."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise click.BadParameter("the name must end in .xlsx or .csv.", param_hint="'--output'")
    if batch.review and os.path.realpath(path) == os.path.realpath(batch.review):
        raise click.UsageError("-o would replace the answers of --review; give it another name.")
    check_writable(path, force, [*batch.inputs, *filter(None, [batch.files_from])])


@contextmanager
def saving(
    path: Path, force: bool, start: Callable[[Path], Document], why_empty: str
) -> "Iterator[Keep]":
    """Yields what takes each finished page. `start` is given a folder for what must wait."""
    with _unwinding_on_signals(), tempfile.TemporaryDirectory(prefix="lstmcli-") as folder:
        document, pages = start(Path(folder)), 0

        def keep(page: "PageResult[Any]") -> None:
            nonlocal pages
            with deferred_signals(), errors_for_path(path):
                document.add(page)
                pages += 1

        try:
            yield keep
        except BaseException:
            with deferred_signals(), suppress(OSError):  # stderr may be gone too
                report(f"{path}: was not written{_save_partial(path, document, pages)}")
            raise
        with deferred_signals():
            with errors_for_path(path):
                contents = document.finish()
            if not contents:
                raise Error(f"was not written, since {why_empty}", path)
            write_atomically({path: contents}, force)
            for note in document.notes.values():
                report(f"{path}: {note}")
            report(f"wrote {path}")


def _save_partial(path: Path, document: Document, pages: int) -> str:
    """As a new file, since an earlier partial one may be the longer. Says how it went."""
    try:
        with errors_for_path(path):
            if not (contents := document.finish()):
                return ""
            partial, _ = create_new(path.with_stem(f"{path.stem}-partial"))
            try:
                write_atomically({partial: contents})
            except Error:
                partial.unlink()
                raise
    except Error as error:
        return f", nor could its finished pages be saved ({error.reason})"
    finished = f"{pages:,} finished page{'s are' if pages > 1 else ' is'}"
    return f", since the run was cut short; its {finished} in {partial}"


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block as Ctrl-C does, and then end the process."""

    def end(number: int, frame: object) -> None:
        came.append(number)
        raise KeyboardInterrupt

    came: list[int] = []
    ending = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    ours = [each for each in ending if signal.getsignal(each) is signal.SIG_DFL]
    try:
        for number in ours:
            signal.signal(number, end)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if came:
            signal.raise_signal(came[0])
