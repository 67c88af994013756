"""One unit at one step, written out so that a calculator can follow it."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.lstm import GATES
from lstmcli.network.layers.recurrent import Values
from lstmcli.render.blocks import Sections, beside, column, number, prose
from lstmcli.tracing.recording import Trace

_DECIMALS = 5
_MOST_TERMS = 32
_LARGEST_TERMS = 8  # shown when there are more than that
_DEFINITIONS = {
    "sigmoid": "sigmoid(z) = 1 / (1 + exp(-z))",
    "hard_sigmoid_keras2": "hard_sigmoid_keras2(z) = z / 5 + 0.5, kept within 0 to 1",
    "hard_sigmoid_keras3": "hard_sigmoid_keras3(z) = z / 6 + 0.5, kept within 0 to 1",
    "relu": "relu(z) = max(z, 0)",
    "linear": "linear(z) = z",
}

Row = tuple[str, list[str]]  # a style, then a label, a value and a cell for each gate


def _shown(value: float) -> str:
    return number(float(value), _DECIMALS)


def _row(label: str, value: str, cells: Floats, style: str = "") -> Row:
    return style, [label, value, *map(_shown, cells)]


def _part(name: str, values: Floats, weights: Floats, total: str) -> tuple[list[Row], Floats]:
    """The rows of `values` (n,) @ `weights` (n, 4), and that product."""
    terms = values.astype(float)[:, None] * weights
    order = np.argsort(-np.abs(terms).sum(axis=1), kind="stable")
    count = len(order) if len(order) <= _MOST_TERMS else _LARGEST_TERMS
    rows = [_row(f"{name}[{n}]", _shown(values[n]), weights[n]) for n in sorted(order[:count])]
    if len(rest := order[count:]):
        rows.append(_row(f"{len(rest)} smaller terms", "summed", terms[rest].sum(axis=0)))
    product = terms.sum(axis=0)
    return [*rows, _row(total, "", product, "bold"), ("", [""] * 6)], product


def _sums(trace: Trace, x: Floats, h: Floats, unit: int) -> tuple[list[Text], Floats]:
    """The table that ends in z, and z (4,)."""
    layer = trace.model.lstms[trace.layer]
    columns = [gate * layer.units + unit for gate in range(len(GATES))]
    where = [f"col {n}" for n in columns]
    x_rows, x_part = _part("x", x, layer.kernel[:, columns], "input part")
    h_rows, h_part = _part("h", h, layer.recurrent_kernel[:, columns], "recurrent part")
    z = x_part + h_part + layer.bias[columns]
    rows = [
        ("dim", ["kernel", "", *where]),
        *x_rows,
        ("dim", ["recurrent_kernel", "", *where]),
        *h_rows,
        _row("bias", "", layer.bias[columns], "bold"),
        _row("z = parts + bias", "", z, "bold"),
    ]
    labels, *cells = zip(*(cells for _, cells in rows), strict=True)
    longest = max(map(len, labels))
    gap = 2 if max(len(cell) for each in cells for cell in each) <= 10 else 1  # to stay within 80
    head, *lines = beside(
        column("", (label.ljust(longest) for label in labels), 0),
        *(column(head, each, gap) for head, each in zip(["value", *GATES], cells, strict=True)),
    )
    for line, (style, _) in zip(lines, rows, strict=True):
        line.stylize(style)
    return [head, *lines], z


def _equals(working: str, value: float) -> Text:
    return Text.assemble(working, " = ", (_shown(value), "bold"))


def _equations(trace: Trace, z: Floats, now: Values, old_c: float, unit: int) -> list[Text]:
    gate, candidate, cell = trace.model.lstms[trace.layer].activations
    i, f, g, o, c, h = (float(now[name][unit]) for name in "ifgoch")
    squashed = ACTIVATIONS[cell](now["c"])[unit]
    functions = gate, gate, candidate, gate
    return [
        *(
            _equals(f"{name} = {function}({_shown(total)})", value)
            for name, function, total, value in zip(GATES, functions, z, (i, f, g, o), strict=True)
        ),
        Text("c = f * previous c + i * g"),
        _equals(f"  = {_shown(f)} * {_shown(old_c)} + {_shown(i)} * {_shown(g)}", c),
        Text(f"h = o * {cell}(c)"),
        Text(f"  = {_shown(o)} * {cell}({_shown(c)})"),
        _equals(f"  = {_shown(o)} * {_shown(squashed)}", h),
    ]


def arithmetic(trace: Trace, unit: int, step: int, width: int) -> Sections:
    """Sections of a page. `trace` holds this step and the one before it."""
    model, index = trace.model, trace.steps.index(step)
    now = {name: rows[index] for name, rows in trace.values.items()}
    before = {name: rows[index - 1] for name, rows in trace.values.items()}
    h, c = (before["h"], before["c"]) if index else (np.zeros_like(now["h"]),) * 2
    x_is = f"row {step} of the input"
    if trace.layer:
        x_is = f"layer {trace.layer - 1}'s h at this step"
    elif (model.mean, model.std) != (0, 1):
        x_is += f", as (value - {model.mean:g}) / {model.std:g}"
    h_is = f"this layer's h after step {step - 1}" if index else "0 before the first step, like c"
    introduction = prose(
        f"x is {x_is}, and h is {h_is}. Each gate has a column of weights; "
        "a part is the sum of value * weight down that column.",
        width,
    )
    table, z = _sums(trace, now["x"], h, unit)
    used = model.lstms[trace.layer].activations
    notes = [Text(definition, "dim") for name, definition in _DEFINITIONS.items() if name in used]
    notes.append(Text("The numbers are rounded, so a calculator's last digits may differ.", "dim"))
    return [introduction, table, _equations(trace, z, now, c[unit], unit), notes]
