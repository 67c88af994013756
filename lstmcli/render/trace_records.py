"""The csv and jsonl of `trace`, made a step at a time."""

from collections.abc import Iterator

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.tracing.recording import checked_run

_FLOAT = "%.9g"  # enough to give back the same float32


def _csv(step: int, layer: int, values: Values, unit: int | None) -> str:
    rows = np.array([vector for name, vector in values.items() if name != "x"]).T.tolist()
    units = range(len(rows)) if unit is None else [unit]
    cells = ",".join([_FLOAT] * len(rows[0]))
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
    form: str, model: Model, sequence: Floats, layer: int | None, unit: int | None, step: int | None
) -> Iterator[str]:
    """Whole lines for every layer, unit and step, or for the one that is named."""
    if form == "csv":
        yield f"step,layer,unit,{','.join(model.recurrent_layers[0].MEANINGS)}\n"
    write = _csv if form == "csv" else _jsonl
    for now, layers in checked_run(model, sequence[:step]):
        for index, values in enumerate(layers):
            if step in (None, now) and layer in (None, index):
                yield write(now, index, values, unit)
