"""One unit at one step, written out so that a calculator can follow it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rich.text import Text

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import Recurrent
from lstmcli.network.layers.recurrent import Values
from lstmcli.render.blocks import Sections, beside, column, number, prose
from lstmcli.tracing.trace import Trace, position_of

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


class _Moment(NamedTuple):
    layer: Recurrent
    unit: int
    now: Values
    before: Values

    @property
    def columns(self) -> list[int]:
        return [gate * self.layer.units + self.unit for gate in range(len(self.layer.GATES))]

    def values(self, names: str) -> list[float]:
        return [float(self.now[name][self.unit]) for name in names]


def _shown(value: float) -> str:
    """NaN stands for a cell that has no part in a gate's sum."""
    return "" if np.isnan(value) else number(float(value), _DECIMALS)


def _row(label: str, value: str, cells: Floats, style: str = "") -> Row:
    return style, [label, value, *map(_shown, cells)]


def _part(
    moment: _Moment, array: str, name: str, values: Floats, total: str, gates: str = ""
) -> tuple[list[Row], Floats]:
    """The rows of `values` (n,) @ the unit's columns of `array` (n, gates), and that product."""
    used = [gate in (gates or gate) for gate in moment.layer.GATES]
    weights = np.where(used, moment.layer.weights[array][:, moment.columns], np.nan)
    terms = values.astype(float)[:, None] * weights
    order = np.argsort(-np.nansum(np.abs(terms), axis=1), kind="stable")
    count = len(order) if len(order) <= _MOST_TERMS else _LARGEST_TERMS
    where = [f"col {n}" * is_used for n, is_used in zip(moment.columns, used, strict=True)]
    rows: list[Row] = [("dim", [array, "", *where])]
    rows += [_row(f"{name}[{n}]", _shown(values[n]), weights[n]) for n in sorted(order[:count])]
    if len(rest := order[count:]):
        rows.append(_row(f"{len(rest)} smaller terms", "summed", terms[rest].sum(axis=0)))
    product = terms.sum(axis=0)
    return [*rows, _row(total, "", product, "bold"), ("", [""] * (2 + len(used)))], product


def _table(rows: list[Row], gates: str) -> list[Text]:
    labels, *cells = zip(*(cells for _, cells in rows), strict=True)
    longest = max(map(len, labels))
    gap = 2 if max(len(cell) for each in cells for cell in each) <= 10 else 1  # to stay within 80
    head, *lines = beside(
        column("", (label.ljust(longest) for label in labels), 0),
        *(column(head, each, gap) for head, each in zip(["value", *gates], cells, strict=True)),
    )
    for line, (style, _) in zip(lines, rows, strict=True):
        line.stylize(style)
    return [head, *lines]


def _equals(working: str, value: float) -> Text:
    return Text.assemble(working, " = ", (_shown(value), "bold"))


def _gates(moment: _Moment, names: str, functions: list[str], sums: Floats) -> list[Text]:
    each = zip(names, functions, sums, moment.values(names), strict=True)
    return [
        _equals(f"{name} = {function}({_shown(z)})", value) for name, function, z, value in each
    ]


def _lstm(moment: _Moment) -> tuple[list[Row], list[Text]]:
    layer, unit, now, before = moment
    x_rows, x_part = _part(moment, "kernel", "x", now["x"], "input part")
    h_rows, h_part = _part(moment, "recurrent_kernel", "h", before["h"], "recurrent part")
    bias = layer.bias[moment.columns]
    z = x_part + h_part + bias
    totals = [_row("bias", "", bias, "bold"), _row("z = parts + bias", "", z, "bold")]
    gate, candidate, cell = layer.activations
    i, f, g, o, c = moment.values("ifgoc")
    squashed = ACTIVATIONS[cell](now["c"])[unit]
    return x_rows + h_rows + totals, [
        *_gates(moment, "ifgo", [gate, gate, candidate, gate], z),
        Text("c = f * previous c + i * g"),
        _equals(f"  = {_shown(f)} * {_shown(before['c'][unit])} + {_shown(i)} * {_shown(g)}", c),
        Text(f"h = o * {cell}(c)"),
        Text(f"  = {_shown(o)} * {cell}({_shown(c)})"),
        _equals(f"  = {_shown(o)} * {_shown(squashed)}", o * squashed),
    ]


def _gru(moment: _Moment) -> tuple[list[Row], list[Text]]:
    layer, unit, now, before = moment
    z, r, n = moment.values("zrn")
    h, resets_after = before["h"], layer.settings["reset_after"]
    bias, second_bias = layer.bias[moment.columns], layer.weights["recurrent_bias"][unit]
    rows, x_part = _part(moment, "kernel", "x", now["x"], "input part")
    h_rows, h_part = _part(
        moment, "recurrent_kernel", "h", h, "recurrent part", "zrn" if resets_after else "zr"
    )
    rows += h_rows
    if resets_after:
        formula = "r * (recurrent part + recurrent_bias)"
        from_h = f"{_shown(r)} * ({_shown(h_part[2])} + {_shown(second_bias)})"
    else:
        reset = _part(moment, "recurrent_kernel", "(r * h)", now["r"] * h, "reset part", "n")
        rows += reset[0]
        formula = "reset part + recurrent_bias"
        from_h = f"{_shown(reset[1][2])} + {_shown(second_bias)}"
    sums = (x_part + h_part + bias)[:2]
    rows += [
        _row("bias", "", bias, "bold"),
        _row("recurrent_bias", "", np.array([np.nan, np.nan, second_bias]), "bold"),
        _row("parts + bias", "", np.append(sums, np.nan), "bold"),
    ]
    gate, candidate = layer.activations
    return rows, [
        *_gates(moment, "zr", [gate, gate], sums),
        Text(f"n = {candidate}(input part + bias + {formula})"),
        _equals(f"  = {candidate}({_shown(x_part[2])} + {_shown(bias[2])} + {from_h})", n),
        Text("h = (1 - z) * n + z * previous h"),
        _equals(
            f"  = {_shown(1 - z)} * {_shown(n)} + {_shown(z)} * {_shown(h[unit])}",
            (1 - z) * n + z * h[unit],
        ),
    ]


_WORKINGS: dict[str, Callable[[_Moment], tuple[list[Row], list[Text]]]] = {
    "lstm": _lstm,
    "gru": _gru,
}


def _origin_of_x(trace: Trace, step: int) -> str:
    model = trace.model
    earlier = [x for x in model.chain[: position_of(model, trace.layer)] if not x.REVERSES]
    if not earlier:
        scaled = (model.mean, model.std) != (0, 1)
        return (
            f"row {step} of the input" + f", as (value - {model.mean:g}) / {model.std:g}" * scaled
        )
    if isinstance(earlier[-1], Recurrent):
        return f"layer {model.recurrent_layers.index(earlier[-1])}'s h at this step"
    return f"what the {type(earlier[-1]).__name__} layer before it gives at this step"


def arithmetic(trace: Trace, unit: int, step: int, width: int) -> Sections:
    """Sections of a page. `trace` holds this step and the one that the layer read before it."""
    layer, before = trace.recurrent, trace.step_before(step)
    h_is = f"this layer's h after step {before}" if before else "0, since every state starts at 0"
    introduction = prose(
        f"x is {_origin_of_x(trace, step)}, and h is {h_is}. "
        f"{'The layer reads backward. ' * trace.is_backward}Each gate has a column of weights; "
        "a part is the sum of value * weight down that column.",
        width,
    )
    rows, equations = _WORKINGS[layer.TYPE](_Moment(layer, unit, trace.at(step), trace.at(before)))
    if trace.is_zeroed(unit):
        equations.append(Text("The unit is zeroed, so its h then becomes 0."))
    notes = [text for name, text in _DEFINITIONS.items() if name in layer.activations]
    if trace.change.held_gates and trace.change.layer == trace.layer:
        notes.append("A gate is held by setting its weights to 0, so that its bias decides.")
    notes.append("The numbers are rounded, so a calculator's last digits may differ.")
    return [introduction, _table(rows, layer.GATES), equations, [Text(n, "dim") for n in notes]]
