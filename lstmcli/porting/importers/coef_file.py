"""Reading coef.h, the article's five C arrays."""

import math
import re
from pathlib import Path

import numpy as np

from lstmcli.errors import Error
from lstmcli.porting.exporters.coef_export import NAMES
from lstmcli.porting.importers import cells
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.obstacles import unsupported

MAX_TEXT_BYTES = 100_000_000
# The possessive quantifiers (*+, ++) keep the time linear, whatever the text.
_COMMENT = re.compile(r"//.*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_DEFINE = re.compile(r"#[ \t]*+define[ \t]++(\w++)[ \t]++(.*+)")
_ARRAY = re.compile(r"\b(\w++)\s*+((?:\[[^\[\]]*+\]\s*+){1,3}+)[^\[\]=;{}]*+=?\s*+\{([^;=]*+)")
_WEIGHTS = re.compile("weight|bias|kernel|lstm|dense", re.IGNORECASE)
_ITEM = re.compile(r"[{}]|[^\s,{}][^,{}]*+")
_NUMBER = re.compile(
    r"(?:\(\s*+float\s*+\)\s*+)?([-+]?)\s*+"
    r"(?:(0x[0-9a-f.]++p[-+]?\d++)|((?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?))[fl]?\s*+",
    re.IGNORECASE | re.ASCII,
)


def is_in(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100_000)
    return any(name.encode() in start for name in NAMES)


def read(path: Path) -> Draft:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Error(f"is past the limit of {MAX_TEXT_BYTES // 10**6} MB for C; use another format")
    text = path.read_text(encoding="utf-8-sig", errors="replace")  # only comments go past ASCII
    if "\0" in text:
        raise Error("is UTF-16, or not text at all; save it as UTF-8")
    text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    found: dict[str, re.Match[str]] = {}
    for match in _ARRAY.finditer(text):
        name = match[1]
        if name in found or (name not in NAMES and _WEIGHTS.search(name)):
            what = f"a second {name[:40]}" if name in found else f"the array {name[:40]}"
            raise unsupported(what, f"a coef.h has one each of {', '.join(NAMES)}")
        found[name] = match
    if missing := [name for name in NAMES if name not in found]:
        raise Error(f"has no array {missing[0]}; a coef.h defines {', '.join(NAMES)}")

    parsed = {name: _numbers(found[name]) for name in NAMES}
    counts = {name: len(numbers) for name, (numbers, _) in parsed.items()}
    units = max(1, round(math.sqrt(counts["lstm_reweights"] / 4)))
    inputs = max(1, round(counts["lstm_weights"] / (4 * units)))
    outputs = max(1, round(counts["dense_weights"] / units))
    shapes = (inputs, 4 * units), (units, 4 * units), (4 * units,), (units, outputs), (outputs,)
    macros = dict(_DEFINE.findall(text))
    kernel, recurrent, bias, dense, dense_bias = (
        _shaped(name, *parsed[name], _declared(found[name][2], macros), shape)
        for name, shape in zip(NAMES, shapes, strict=True)
    )
    draft = Draft("coef.h", guessed=frozenset({"gate", "cell", "output"}))
    draft = draft.recurrent(cells.lstm([kernel, recurrent, bias])).read_out("last-step")
    draft = draft.dense(dense, dense_bias, "sigmoid")
    if others := [name for name in found if name not in NAMES]:
        draft = draft.note(f"its other arrays are not weights: {', '.join(others)}")
    return draft.note("the gates' order is i, f, g, o, and the last step is read out")


def _numbers(match: re.Match[str]) -> tuple[list[float], set[int]]:
    """The numbers of an initialiser, and the lengths of its rows if it has inner braces."""
    numbers: list[float] = []
    starts, lengths = [0], set()
    for item in _ITEM.finditer(match.string, *match.span(3)):
        if item[0] == "{":
            starts.append(len(numbers))
        elif item[0] == "}" and len(starts) > 1:
            lengths.add(len(numbers) - starts.pop())
        elif item[0] == "}":
            return numbers, lengths
        elif number := _NUMBER.fullmatch(item[0]):
            sign, hexadecimal, decimal = number.groups()
            numbers.append(float(sign + decimal) if decimal else float.fromhex(sign + hexadecimal))
        else:
            line = match.string.count("\n", 0, item.start()) + 1
            shown = " ".join(item[0][:40].split())
            raise Error(f"line {line}: {shown!r} is not a number; put plain commas between numbers")
    raise Error(f"the braces of {match[1]} do not close; copy the whole array again")


def _declared(brackets: str, macros: dict[str, str]) -> list[int | None]:
    """The lengths in `[28][4 * UNITS]`, with None for any that is not a plain product."""
    lengths: list[int | None] = []
    for length in re.findall(r"\[([^\]]*)", brackets):
        for _ in range(3):  # macros may use macros
            length = re.sub(r"\w+", lambda word: macros.get(word[0], word[0])[:99], length[:99])
        factors = [factor.strip("() \t\n") for factor in length.split("*")]
        lengths.append(math.prod(map(int, factors)) if all(map(str.isdecimal, factors)) else None)
    return lengths


def _shaped(
    name: str,
    numbers: list[float],
    row_lengths: set[int],
    declared: list[int | None],
    shape: tuple[int, ...],
) -> Array:
    size = math.prod(shape)
    if len(shape) == 1 and numbers == [0]:  # C's way to say all zeros
        numbers = numbers * size
    wanted = {1: (size,), 2: (1, *shape)[-2:]}.get(len(declared), ())
    fits = wanted and all(d in (None, w) for d, w in zip(declared, wanted, strict=True))
    if len(numbers) != size or row_lengths - {shape[-1]} or not fits:
        given = "".join(f"[{length or ''}]" for length in declared)
        rows = " or ".join(map(str, sorted(row_lengths)[:3]))
        raise Error(
            f"{name}{given} has {len(numbers)} numbers{rows and f' in rows of {rows}'}, where "
            f"{' × '.join(map(str, shape))} would fit the rest; look for a lost or extra number, "
            "or a transposed array"
        )
    return np.reshape(numbers, shape)
