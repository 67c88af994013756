"""The one exception that users see."""

import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Error(Exception):
    """Something a person can put right. `reason` says what and how; `path` names the file."""

    def __init__(self, reason: str, path: object = None) -> None:
        self.reason = reason
        self.path = None if path is None else str(path)
        super().__init__(self.reason, self.path)

    def __str__(self) -> str:
        return self.reason if self.path is None else f"{self.path}: {self.reason}"


OUT_OF_MEMORY = "out of memory; try a smaller input, or fewer --jobs"
_ADVICE: dict[type[OSError], str] = {
    FileNotFoundError: "no such file or folder; check the path",
    NotADirectoryError: "no such file or folder; check the path",
    IsADirectoryError: "is a folder; name a file",
    PermissionError: "permission denied; check its owner and mode",
}


def samples_advice(missing: object) -> str:
    """The examples in --help name files that exist only in a clone, or once they are written."""
    is_a_sample = os.path.normpath(str(missing)).split(os.sep)[0] == "samples"
    return ", or write the bundled samples with `lstmcli samples`" if is_a_sample else ""


def near_miss(typed: str, known: Iterable[str]) -> str:
    """Advice for what may be a slip of the keys, or else nothing."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {each}?" for each in get_close_matches(typed.lower(), known, 1))


def describe(error: OSError) -> str:
    advice = samples_advice(error.filename) if isinstance(error, FileNotFoundError) else ""
    return (_ADVICE.get(type(error)) or error.strerror or str(error)) + advice


@contextmanager
def errors_for_path(path: object) -> Iterator[None]:
    """Name `path` in whatever goes wrong inside."""
    try:
        yield
    except Error as error:
        raise Error(error.reason, error.path or path) from error.__cause__
    except OSError as error:
        raise Error(describe(error), path) from error
    except MemoryError as error:
        raise Error(OUT_OF_MEMORY, path) from error


@contextmanager
def parsing(what: str, advice: str) -> Iterator[None]:
    """Report any failure inside as a damaged file: parsers raise all kinds on bad bytes."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        # Decoders written in C say it in words.
        if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
            raise Error(OUT_OF_MEMORY) from error
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        if isinstance(error, KeyError):
            detail = f"{detail} is missing"
        raise Error(f"damaged {what} ({detail}); {advice}") from error


def require(module: str, extra: str, purpose: str) -> None:
    """Import an optional dependency, or say how to get it."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        from importlib.metadata import requires

        # The extra's own packages, since lstmcli is not on PyPI and its clone may be gone.
        lines = [line.partition(";") for line in requires("lstmcli") or []]
        packages = " ".join(f'"{name.strip()}"' for name, _, when in lines if f'"{extra}"' in when)
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise Error(
            f"{purpose} needs lstmcli[{extra}]; install it with: {python} -m pip install {packages}"
        ) from error
