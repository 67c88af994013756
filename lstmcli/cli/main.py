"""The `lstmcli` command, and the one place where failures become messages and exit codes."""

import gc
import io
import os
import signal
import sys
from typing import Any, NoReturn

import click

from lstmcli import __version__
from lstmcli.cli import eval as eval_
from lstmcli.cli import export, import_, info, predict, trace, train, verify
from lstmcli.cli.output import report
from lstmcli.errors import Error, describe


class _Signalled(BaseException):
    """Carries Ctrl-C or a closed pipe past Click, which would turn both into exit code 1."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        outside = signal.getsignal(signal.SIGINT)
        try:
            try:
                if outside is signal.SIG_DFL:
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                return super().invoke(ctx)
            finally:
                signal.signal(signal.SIGINT, outside)
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise _Signalled(2) from None
        except BrokenPipeError:
            raise _Signalled(13) from None


@click.group(
    "lstmcli",
    cls=_Commands,
    commands=[
        predict.command,
        trace.command,
        eval_.command,
        train.command,
        info.command,
        import_.command,
        export.command,
        verify.command,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="lstmcli")
def cli() -> None:
    """Read a handwritten digit with an LSTM, watch it work, and port it to C.

    \b
    Examples:
      lstmcli predict samples/7-ruled.jpg
      lstmcli predict photos/ --format csv > digits.csv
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


def run() -> None:
    # The products are small, and starting BLAS's threads takes longer than reading an image.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    if not isinstance(sys.stdout, io.TextIOWrapper):
        _fail(Error("cannot write the output: stdout is closed"))
    sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="lstmcli")
    except _Signalled as signalled:
        _die_of(signalled.args[0])
    except Error as error:
        _fail(error)
    except OSError as error:  # reading reports its own failures, so this one is writing's
        _fail(Error(f"cannot write the output: {describe(error)}"))
    except MemoryError:
        _fail(Error("out of memory; try a smaller input, or fewer --jobs"))
    finally:
        gc.freeze()  # spares the last collection
