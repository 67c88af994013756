"""The view of `info`."""

import json
from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from lstmcli.network.model import LSTM, Model
from lstmcli.text import printable

_GATE_NAMES = (
    "i  input gate",
    "f  forget gate",
    "g  candidate (Keras calls it c)",
    "o  output gate",
)


def _grid(rows: list[tuple[str, ...]], *headers: str) -> Table:
    columns = [Column(header, overflow="fold") for header in headers or [""] * len(rows[0])]
    table = Table(*columns, box=None, show_header=bool(headers), padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _layers(model: Model) -> Table:
    rows: list[tuple[str, ...]] = []
    for index, layer in enumerate(model.layers):
        if isinstance(layer, LSTM):
            title = f"LSTM {index}"
            notes = [
                f"{role} {name}"
                for role, name in zip(("i f o:", "g:", "c:"), layer.activations, strict=True)
            ]
        else:
            title, notes = f"Dense {index - len(model.lstms)}", [layer.activation, ""]
        arrays = [item for item in vars(layer).items() if not isinstance(item[1], str)]
        heads = [(title, str(layer.units)), ("", ""), ("", "")]
        for head, (name, array), note in zip(heads, arrays, notes, strict=False):
            rows.append((*head, name, " x ".join(map(str, array.shape)), note))
    return _grid(rows, "layer", "units", "weights", "shape", "activation")


def _layout(model: Model) -> Table:
    rows = [
        (
            name,
            *(f"{gate * layer.units} to {(gate + 1) * layer.units - 1}" for layer in model.lstms),
        )
        for gate, name in enumerate(_GATE_NAMES)
    ]
    return _grid(rows, "columns of", *(f"LSTM {index}" for index in range(len(model.lstms))))


def _meaning(model: Model) -> list[tuple[str, ...]]:
    scaling = f"(pixel/255 - {model.mean:g}) / {model.std:g}"
    if (model.mean, model.std) == (0, 1):
        scaling = "pixel/255 (mean 0, std 1)"
    rows: list[tuple[str, ...]] = [
        ("input", f"{model.inputs} values a step, as {scaling}"),
        ("outputs", ", ".join(model.labels) or f"{model.outputs}, of no recorded meaning"),
    ]
    if model.temperature is not None:
        rows.append(("calibration", f"scores are a softmax at temperature {model.temperature:g}"))
    else:
        rows.append(("calibration", "none: scores are its own outputs, or a softmax over logits"))
    if model.reads_digits:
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
        _layers(model),
        Text("\nWeight layout", "bold"),
        Text("  z = x @ kernel + h @ recurrent_kernel + bias, with one column per gate and unit"),
        _layout(model),
        Text("\nProvenance", "bold"),
        _grid(list(_provenance(model)) or [("none recorded",)]),
    )
