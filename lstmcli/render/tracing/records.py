"""The csv and jsonl of `trace`, made a step at a time."""

from collections.abc import Iterator

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.tracing.recording import step_by_step

_FLOAT = "%.9g"  # enough to give back the same float32


def _csv(step: int, layer: int, values: Values, unit: int | None, names: list[str]) -> str:
    rows = np.array([values[name] for name in names if name in values]).T.tolist()
    units = range(len(rows)) if unit is None else [unit]
    cells = ",".join(_FLOAT if name in values else "" for name in names)
    return "".join(f"{step},{layer},{n},{cells % tuple(rows[n])}\n" for n in units)


def _jsonl(step: int, layer: int, values: Values, unit: int | None) -> str:
    fields = [f'"step": {step}', f'"layer": {layer}']
    if unit is not None:
        fields.append(f'"unit": {unit}')
    for name, vector in values.items():
        shown = vector if unit is None or name == "x" else vector[[unit]]
        fields.append(f'"{name}": [{", ".join(_FLOAT % value for value in shown.tolist())}]')
    return f"{{{', '.join(fields)}}}\n"


def records(
    form: str, model: Model, item: Floats, layer: int | None, unit: int | None, step: int | None
) -> Iterator[str]:
    """Whole lines for every layer, unit and step, or for the one that is named."""
    layers = model.recurrent_layers if layer is None else [model.recurrent_layers[layer]]
    names = list(dict.fromkeys(name for each in layers for name in each.MEANINGS))
    if form == "csv":
        yield f"step,layer,unit,{','.join(names)}\n"
    for now, index, values in step_by_step(model, item[:step] if model.is_stack else item):
        if step in (None, now) and layer in (None, index):
            if form == "csv":
                yield _csv(now, index, values, unit, names)
            else:
                yield _jsonl(now, index, values, unit)
