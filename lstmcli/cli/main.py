"""The `lstmcli` command, and the one place where failures become messages and exit codes."""

import atexit
import errno
import importlib
import io
import os
import shlex
import signal
import sys
from collections import UserDict
from collections.abc import Iterator
from contextlib import contextmanager
from keyword import iskeyword
from typing import Any, NoReturn

import click

from lstmcli import __version__
from lstmcli.cli.output import report
from lstmcli.errors import OUT_OF_MEMORY, Error, describe
from lstmcli.runtime import ONE_THREAD, tune_memory
from lstmcli.text import printable

_SIGINT, _SIGPIPE = 2, 13  # Windows has no name for the second


class _Signalled(BaseException):
    """Carries Ctrl-C or a closed pipe past Click, which would turn both into exit code 1."""


# --help lists the commands by whom they are for.
_SECTIONS = {
    "Reading": ["predict", "read", "table", "form", "eval", "train"],
    "Learning": ["trace", "draw", "info", "samples"],
    "Porting": ["import", "run", "export", "verify"],
}


class _Imported(UserDict[str, Any]):
    """A command's module is imported only when it is asked for, so that each starts sooner."""

    def __getitem__(self, name: str) -> Any:
        return importlib.import_module(f"lstmcli.cli.{self.data[name]}").command


_COMMANDS = _Imported(
    {name: name + "_" * iskeyword(name) for names in _SECTIONS.values() for name in names}
)


@contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """Click repeats a surplus argument as it was typed, escape sequences and all."""
    try:
        yield
    except click.UsageError as error:
        if error.message.isprintable() or isinstance(error, click.exceptions.NoArgsIsHelpError):
            raise
        raise click.UsageError(printable(error.format_message()), error.ctx) from None


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
    return on_windows or isinstance(error, BrokenPipeError)


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:{width}}", _COMMANDS[name].short_help or "") for name in names]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _printable_usage_errors():
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        is_a_path = os.path.exists(name) or os.path.splitext(name)[1]
        if name not in _COMMANDS and is_a_path and not ctx.resilient_parsing:
            ctx.fail(
                f"No such command '{name}'. To read it, run: lstmcli predict {shlex.quote(name)}"
            )
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        outside = signal.getsignal(signal.SIGINT)
        try:
            try:
                if outside is signal.SIG_DFL:
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                with _printable_usage_errors():
                    return super().invoke(ctx)
            finally:
                signal.signal(signal.SIGINT, outside)
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise _Signalled(_SIGINT) from None
        except OSError as error:
            if _is_closed_pipe(error):
                raise _Signalled(_SIGPIPE) from None
            raise


@click.group(
    "lstmcli",
    cls=_Commands,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="lstmcli")
def cli() -> None:
    """Read handwritten numbers with an LSTM, watch it work, and port it to C.

    \b
    Examples:
      lstmcli samples
      lstmcli predict samples/7-ruled.jpg
      lstmcli read samples/numbers/date.jpg
      lstmcli table samples/tables/marks.jpg -o marks.xlsx
      lstmcli trace samples/7-ruled.jpg --model article
      lstmcli export --to c -o lstm_c
    """


def _die_of(number: int) -> NoReturn:
    """End by the signal itself: a shell stops its loop only for that, not for an exit code."""
    if os.name == "posix":
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(128 + number)


def _fail(error: Error) -> NoReturn:
    report(error)
    os._exit(1)  # a normal exit would try again to write what a full disk refused


def _leave(code: int) -> NoReturn:
    """Without taking every module apart, which is slower than reading an image."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(code)


def _run_command() -> int:
    try:
        cli(prog_name="lstmcli", windows_expand_args=False)  # or a --pattern would be a glob
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def run() -> None:
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    tune_memory()
    if not isinstance(sys.stdout, io.TextIOWrapper):
        _fail(Error("cannot write the output: stdout is closed"))
    sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _leave(_run_command())
    except _Signalled as signalled:
        _die_of(signalled.args[0])
    except Error as error:
        _fail(error)
    except OSError as error:  # reading reports its own failures, so this one is writing's
        _fail(Error(f"cannot write the output: {describe(error)}"))
    except MemoryError:
        _fail(Error(OUT_OF_MEMORY))
