"""The csv and jsonl of `trace`, made a step at a time."""

from collections.abc import Iterator

import numpy as np

from lstmcli.engine.cell import Values
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.tracing.recording import MEANINGS, checked_run

_FLOAT = "%.9g"  # enough to give back the same float32
_CSV_VALUES = ",".join([_FLOAT] * len(MEANINGS))


def _csv(step: int, layer: int, values: Values, unit: int | None) -> str:
    rows = np.array(values[1:]).T.tolist()  # (units, 6)
    units = range(len(rows)) if unit is None else [unit]
    return "".join(f"{step},{layer},{n},{_CSV_VALUES % tuple(rows[n])}\n" for n in units)


def _jsonl(step: int, layer: int, values: Values, unit: int | None) -> str:
    fields = [f'"step": {step}', f'"layer": {layer}']
    if unit is not None:
        fields.append(f'"unit": {unit}')
        values = Values(values.x, *(vector[[unit]] for vector in values[1:]))
    for name, vector in zip(Values._fields, values, strict=True):
        fields.append(f'"{name}": [{", ".join(_FLOAT % value for value in vector.tolist())}]')
    return f"{{{', '.join(fields)}}}\n"


def records(
    form: str, model: Model, sequence: Floats, layer: int | None, unit: int | None, step: int | None
) -> Iterator[str]:
    """Whole lines for every layer, unit and step, or for the one that is named."""
    if form == "csv":
        yield f"step,layer,unit,{','.join(MEANINGS)}\n"
    write = _csv if form == "csv" else _jsonl
    for now, layers in checked_run(model, sequence[:step]):
        for index, values in enumerate(layers):
            if step in (None, now) and layer in (None, index):
                yield write(now, index, values, unit)
