"""`--pattern`: a regular expression of Python's, matched so that it cannot hang."""

import functools
import math
import re
from typing import Any

from lstmcli.errors import Error

_MOST_REPEATS = 100_000  # characters that a pattern's counts may ask for; each takes memory
_PATIENCE = 2  # seconds for one text; a sound pattern takes microseconds


def compile_pattern(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    if pattern is None:
        return None
    import regex

    try:
        _matcher(compiled := re.compile(pattern))
    except RecursionError:
        raise Error("the pattern is not valid, since its brackets nest too deeply") from None
    except (re.error, regex.error, OverflowError, ValueError) as error:
        raise Error(f"the pattern is not valid: it is not a regular expression ({error})") from None
    return compiled


@functools.lru_cache(maxsize=256)
def _matcher(pattern: re.Pattern[str]) -> Any:
    """`re` tries every way to part the digits for a pattern such as (\\d+,?)+, and cannot be
    stopped. `regex` remembers the ways that failed, and takes a time limit."""
    import regex

    counts = [(end, int(n)) for end, n in re.findall(r"(\)?)\{([0-9]+)", pattern.pattern)]
    of_groups = math.prod(max(1, n) for end, n in counts if end)
    if of_groups * max((n for end, n in counts if not end), default=1) > _MOST_REPEATS:
        raise Error("the pattern is not valid, since it asks for far more than a line can hold")
    flags = sum(getattr(regex, flag.name or "") for flag in re.RegexFlag(pattern.flags))
    return regex.compile(pattern.pattern, flags)


def matches(pattern: re.Pattern[str], text: str) -> bool:
    """In full."""
    try:
        return bool(_matcher(pattern).fullmatch(text, timeout=_PATIENCE))
    except TimeoutError:
        raise Error(
            f"the pattern takes too long to match {text}; write it with no repeat inside a repeat"
        ) from None
