"""Writing C: arrays whose floats survive exactly, comments that stay comments, and templates."""

import functools
import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error

if TYPE_CHECKING:
    import jinja2

_PER_LINE = 6
_INTEGERS_PER_LINE = {1: 16, 2: 12, 4: 8, 8: 4}  # by their bytes


def fill(template: str, /, **values: object) -> str:
    return _templates().get_template(f"{template}.jinja").render(values)


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # here, since `info` sizes an export without writing one

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"array": array, "declaration": declaration, "type_of": type_of}
    templates.filters["literal"] = literal
    templates.filters["braced"] = lambda items: f"{{{', '.join(map(str, items))}}}"
    return templates


def comment(text: str) -> str:
    """`text` without whatever could end a comment, continue a line or be a trigraph."""
    return re.sub(r"[^\w .,:+()-]", "_", text, flags=re.ASCII)


def literal(value: float) -> str:
    return f"{value:#.9g}f"  # nine digits tell any two floats apart


def declaration(name: str, values: NDArray[Any]) -> str:
    return f"{type_of(values)} {name}{''.join(f'[{length}]' for length in values.shape)}"


def type_of(values: NDArray[Any]) -> str:
    return "float" if values.dtype.kind == "f" else f"{values.dtype.name}_t"


def array(name: str, values: NDArray[Any], qualifiers: str = "const") -> str:
    """The definition of an array of floats or integers, with any number of axes."""
    if values.dtype.kind == "f":
        if not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise Error("its values overflow float32; check its weights, mean and std")
        values = values.astype(np.float32)
    body = textwrap.indent(_initialiser(values), "    ")
    return f"{qualifiers} {declaration(name, values)} = {{\n{body}\n}};".lstrip()


def _initialiser(values: NDArray[Any]) -> str:
    if values.ndim > 1:
        items = ["{" + _initialiser(row).replace("\n", "\n ") + "}" for row in values]
        per_line = _PER_LINE if values[0].size == 2 and values.dtype.kind == "i" else 1
    elif values.dtype.kind == "f":
        items, per_line = list(map(literal, values.tolist())), _PER_LINE
    else:
        items, per_line = list(map(str, values.tolist())), _INTEGERS_PER_LINE[values.itemsize]
    starts = range(0, len(items), per_line)
    return ",\n".join(", ".join(items[start : start + per_line]) for start in starts)


def indented(lines: Iterable[str]) -> str:
    return "\n".join(line and f"    {line}" for line in lines)


def plus(expression: str, number: int) -> str:
    return f"{expression} {'-+'[number > 0]} {abs(number)}" if number else expression


def loop(index: str, count: int, *body: str, backward: bool = False) -> list[str]:
    """The lines of a for loop, with braces if it holds more than one line."""
    head = f"for (int {index} = 0; {index} < {count}; {index}++)"
    if backward:
        head = f"for (int {index} = {count - 1}; {index} >= 0; {index}--)"
    inside = [f"    {line}" for line in body]
    return [f"{head} {{", *inside, "}"] if len(body) > 1 else [head, *inside]
