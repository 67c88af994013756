"""Writing C: arrays whose floats survive exactly, comments that stay comments, and templates."""

import re
import textwrap
from importlib.resources import files
from string import Template

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats

_PER_LINE = 6


class _Template(Template):
    delimiter = "@"  # make has its own use for $


def fill(name: str, **values: object) -> str:
    text = (files("lstmcli.porting.exporters.templates") / f"{name}.in").read_text(encoding="utf-8")
    return _Template(text).substitute(values)


def comment(text: str) -> str:
    """`text` without whatever could end a comment, continue a line or be a trigraph."""
    return re.sub(r"[^\w .,:+()-]", "_", text, flags=re.ASCII)


def literal(value: float) -> str:
    return f"{value:#.9g}f"  # nine digits tell any two floats apart


def array(declaration: str, values: Floats) -> str:
    """The definition of a vector or a matrix: `declaration` is what goes before the brackets."""
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise Error("its values overflow float32; check its weights, mean and std")
    values = values.astype(np.float32)
    if values.ndim == 1:
        body = _lines(values, "\n")
    else:
        body = ",\n".join("{" + _lines(row, "\n ") + "}" for row in values)
    return f"{declaration}{brackets(values)} = {{\n{textwrap.indent(body, '    ')}\n}};"


def brackets(values: Floats) -> str:
    return "".join(f"[{length}]" for length in values.shape)


def _lines(vector: Floats, between: str) -> str:
    literals = [literal(value) for value in vector.tolist()]
    starts = range(0, len(literals), _PER_LINE)
    return f",{between}".join(", ".join(literals[start : start + _PER_LINE]) for start in starts)
