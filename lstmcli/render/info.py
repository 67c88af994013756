"""The view of `info`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from lstmcli.network.layers import LSTM, Layer
from lstmcli.network.layers.base import Weighted
from lstmcli.network.layers.lstm import GATES
from lstmcli.network.model import Model
from lstmcli.text import printable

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


def _layer_rows(
    layers: Iterable[Layer], counts: Counter[str], depth: int = 0
) -> Iterator[tuple[str, ...]]:
    """Layers with weights are numbered by kind, and those that another holds are indented."""
    for layer in layers:
        title, units = "  " * depth + type(layer).__name__, ""
        if isinstance(layer, Weighted):
            title, units = f"{title} {counts[layer.TYPE]}", str(layer.units)
            counts[layer.TYPE] += 1
        arrays = [(name, _dimensions(array.shape)) for name, array in layer.weights.items()]
        settings = [_setting(name, value) for name, value in layer.settings.items()]
        for head, array, setting in zip_longest([(title, units)], arrays, settings):
            yield *(head or ("", "")), *(array or ("", "")), setting or ""
        yield from _layer_rows(layer.children, counts, depth + 1)


def _dimensions(lengths: Iterable[int]) -> str:
    return " x ".join(map(str, lengths))


def _setting(name: str, value: Any) -> str:
    if name == "activation":
        return str(value)
    shown = _dimensions(value) if isinstance(value, tuple) else value
    return f"{name.removesuffix('_activation')}: {shown}"


def _layout(model: Model) -> list[RenderableType]:
    if not model.lstms:
        return []
    rows = [
        (
            f"{gate}  {LSTM.MEANINGS[gate]}{' (Keras calls it c)' * (gate == 'g')}",
            *(f"{n * layer.units} to {(n + 1) * layer.units - 1}" for layer in model.lstms),
        )
        for n, gate in enumerate(GATES)
    ]
    return [
        Text("\nWeight layout", "bold"),
        Text("  z = x @ kernel + h @ recurrent_kernel + bias, a column per gate and unit"),
        _grid(rows, "columns of", *(f"LSTM {index}" for index in range(len(model.lstms)))),
    ]


def _input(model: Model) -> str:
    value = "pixel/255" if model.takes.kind == "digit" else "value"
    scaling = f"({value} - {model.mean:g}) / {model.std:g}"
    if (model.mean, model.std) == (0, 1):
        scaling = f"{value} (mean 0, std 1)"
    return f"{model.takes}, as {scaling}"


def _meaning(model: Model) -> list[tuple[str, ...]]:
    labels = ", ".join(model.labels) or f"{model.outputs}, of no recorded meaning"
    rows: list[tuple[str, ...]] = [("input", _input(model))]
    if model.size_multiple != (1, 1):
        rows.append(("", f"with sides in multiples of {_dimensions(model.size_multiple)}"))
    rows.append(("outputs", _OUTPUTS[model.gives].format(labels=labels)))
    if model.temperature is not None:
        rows.append(
            ("calibration", f"logits are divided by a temperature of {model.temperature:g}")
        )
    else:
        rows.append(("calibration", "none: scores are its own outputs, or made from its logits"))
    if model.reads_digits or model.gives == "ctc":
        rows.append(("threshold", f"a reading is unsure below {model.min_confidence:g}"))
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


def describe(model: Model) -> RenderableType:
    return Group(
        Text.assemble((printable(model.name), "bold"), f": {model.parameters:,} float32 weights"),
        _grid(_meaning(model)),
        Text("\nLayers", "bold"),
        _grid(
            list(_layer_rows(model.layers, Counter())),
            *("layer", "units", "weights", "shape", "settings"),
        ),
        *_layout(model),
        Text("\nProvenance", "bold"),
        _grid(list(_provenance(model)) or [("none recorded",)]),
    )
