"""Writing to stdout and stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lstmcli.errors import Error
from lstmcli.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.segment import Segment


def report(message: object) -> None:
    """One line on stderr."""
    if sys.stderr:
        print(f"lstmcli: {printable(str(message))}", file=sys.stderr, flush=True)


def emit(line: str) -> None:
    """One record, in one write, at once."""
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def has_terminal() -> bool:
    """A full-screen view reads its keys from stdin, and draws on stderr."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def check_terminal(what: str, instead: str) -> None:
    if not has_terminal():
        raise Error(f"{what} needs a terminal as its stdin and stderr; without one, {instead}")


def console(stderr: bool = False) -> "Console":
    """A console that takes no text for markup, draws in ASCII where it has no Unicode, and leaves
    a closed pipe to `main`."""
    from rich.console import Console

    class Plain(Console):
        def render(self, *arguments: Any, **options: Any) -> Iterator["Segment"]:
            segments = super().render(*arguments, **options)
            if not self.options.ascii_only:
                return iter(segments)
            from lstmcli.render.glyphs import TO_ASCII

            return (each._replace(text=each.text.translate(TO_ASCII)) for each in segments)

        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress(label: str, total: int | None, show: bool = True) -> Iterator[Callable[..., None]]:
    """A bar on stderr, if that is a terminal. Yields `advance(count=1, note="")`."""
    if not (show and sys.stderr and sys.stderr.isatty()):
        yield lambda count=1, note="": None
        return
    from rich import progress as bars

    with bars.Progress(
        label,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
        "{task.description}",
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda count=1, note="": bar.update(task, advance=count, description=note)
