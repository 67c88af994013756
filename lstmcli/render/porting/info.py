"""The view of `info`."""

import json
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from lstmcli.network.layers.base import Weighted
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.cost import Cost
from lstmcli.porting.exporters.summary import nested
from lstmcli.text import printable

_KERAS_NAMES = {"g": " (Keras calls it c)", "n": " (Keras calls it h)"}
_OUTPUTS = {
    "classes": "{labels}",
    "ctc": "at every step, for CTC: the blank{labels}",
    "map": "for every pixel: {labels}",
    "numbers": "{labels}",
}


def _grid(rows: list[tuple[str, ...]], *headers: str) -> Table:
    columns = [Column(header, overflow="fold") for header in headers or [""] * len(rows[0])]
    table = Table(*columns, box=None, show_header=bool(headers), padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _layer_rows(model: Model) -> Iterator[tuple[str, ...]]:
    for layer, title in nested(model.layers):
        units = str(layer.units) if isinstance(layer, Weighted) else ""
        arrays = [(name, _dimensions(array.shape)) for name, array in layer.weights.items()]
        settings = [_setting(name, value) for name, value in layer.settings.items()]
        for head, array, setting in zip_longest([(title, units)], arrays, settings):
            yield *(head or ("", "")), *(array or ("", "")), setting or ""


def _dimensions(lengths: Iterable[int]) -> str:
    return " x ".join(map(str, lengths))


def _setting(name: str, value: Any) -> str:
    if name == "activation":
        return str(value)
    if name == "padding" and isinstance(value, tuple):
        return "padding: {} before, {} after".format(*value)
    if name == "feature":
        return "adds each input" if value is None else f"adds input {value}"
    shown = _dimensions(value) if isinstance(value, tuple) else value
    return f"{name.removesuffix('_activation')}: {shown}"


def _layout(model: Model) -> Iterator[RenderableType]:
    if model.recurrent_layers:
        yield Text("\nWeight layout", "bold")
        yield Text("  z = x @ kernel + h @ recurrent_kernel + bias, a column per gate and unit")
    for kind in dict.fromkeys(type(layer) for layer in model.recurrent_layers):
        layers = {n: x for n, x in enumerate(model.recurrent_layers) if isinstance(x, kind)}
        rows = [
            (
                f"{gate}  {kind.MEANINGS[gate]}{_KERAS_NAMES.get(gate, '')}",
                *(f"{n * each.units} to {(n + 1) * each.units - 1}" for each in layers.values()),
            )
            for n, gate in enumerate(kind.GATES)
        ]
        yield _grid(rows, "columns of", *(f"{kind.__name__} {index}" for index in layers))
        if "n" in kind.GATES:
            yield Text("  In n, r multiplies h's product if reset_after, and otherwise h itself")


def _as_c(cost: Cost | None) -> Iterator[RenderableType]:
    if not cost:
        return
    sizes = {"float": cost.floats, "--int8": cost.int8}
    rows = [(n, f"{x.weights:,}", f"{x.state + x.stack:,}") for n, x in sizes.items() if x]
    yield Text("\nAs C", "bold")
    yield Text(f"  {cost.multiply_adds:,} multiply-adds for a sequence of {cost.steps:,} steps")
    yield _grid(list(rows), "export", "bytes of flash for weights", "bytes of RAM")


def _input(model: Model) -> str:
    value = model.input_name
    scaling = f"({value} - {model.mean:g}) / {model.std:g}"
    if (model.mean, model.std) == (0, 1):
        scaling = f"{value} (mean 0, std 1)"
        if isinstance(model.layers[0], Scale):
            scaling = "they are: the first layer scales each"
    steps = model.takes.shape[0] if model.takes.kind == "sequence" else None
    return f"{model.takes}{f' for {steps} steps' if steps else ''}, as {scaling}"


def _meaning(model: Model) -> list[tuple[str, ...]]:
    labels = ", ".join(model.labels) or f"{model.outputs}, of no recorded meaning"
    rows: list[tuple[str, ...]] = [("input", _input(model))]
    if model.size_multiple != (1, 1):
        rows.append(("", f"with sides in multiples of {_dimensions(model.size_multiple)}"))
    rows.append(("outputs", _OUTPUTS[model.gives].format(labels=labels)))
    if model.gives_every_step and model.gives != "ctc":
        rows.append(("", "at every step"))
    if model.temperature is not None:
        rows.append(
            ("calibration", f"logits are divided by a temperature of {model.temperature:g}")
        )
    elif model.takes.kind != "sequence" or model.labels:
        rows.append(("calibration", "none: scores are its own outputs, or made from its logits"))
    if model.reads_digits or model.gives == "ctc":
        rows.append(("threshold", f"a reading is unsure below {model.min_confidence:g}"))
    if model.quick:
        size = f"{model.quick.parameters:,} more weights"
        rows.append(("quick reader", f"{size}, which read plain numbers first"))
    return rows


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_in_words(inner)}" for key, inner in value.items())
    return value if isinstance(value, str) else json.dumps(value)


def _provenance(model: Model) -> Iterator[tuple[str, ...]]:
    for key, value in model.provenance.items():
        if key.startswith("_"):  # kept for other commands, not for people
            continue
        for index, entry in enumerate(value if isinstance(value, list) else [value]):
            yield "" if index else key.replace("_", " "), _in_words(entry)


def describe(model: Model, cost: Cost | None = None) -> RenderableType:
    return Group(
        Text.assemble((printable(model.name), "bold"), f": {model.parameters:,} float32 weights"),
        _grid(_meaning(model)),
        Text("\nLayers", "bold"),
        _grid(
            list(_layer_rows(model)),
            *("layer", "units", "weights", "shape", "settings"),
        ),
        *_layout(model),
        *_as_c(cost),
        Text("\nProvenance", "bold"),
        _grid(list(_provenance(model)) or [("none recorded",)]),
    )
