"""Our own values for the places that a dump has."""

from collections.abc import Iterator

import numpy as np

from lstmcli.engine import plain
from lstmcli.engine.streaming import can_run_by_step
from lstmcli.network.activations import Floats
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.porting.verify.dump import Array, Dump


def replay(
    dump: Dump, model: Model, sequence: Floats, start: list[Values] | None = None
) -> Iterator[tuple[Array, Array]]:
    """The dump's values and a run's, both (rows, columns), in the dump's order. They come a step
    at a time where the model can run so, which lets a wrong guess be dropped early."""
    steps, layers, units = dump.places.T
    if not can_run_by_step(model):
        run = np.zeros(dump.values.shape)
        for index, values in enumerate(plain.record(model, sequence)):
            is_own = layers == index
            run[is_own] = _columns(dump, values)[steps[is_own] - 1, units[is_own]]
        yield dump.values, run
        return
    offsets = np.cumsum([0, *(layer.units for layer in model.recurrent_layers)])
    first = 0
    for step, now in enumerate(plain.stream(model, sequence[: steps[-1]], start), 1):
        rows = slice(first, first := int(steps.searchsorted(step, "right")))
        if rows.start < rows.stop:
            run = np.vstack([_columns(dump, values) for values in now])
            yield dump.values[rows], run[offsets[layers[rows]] + units[rows]]


def _columns(dump: Dump, values: Values) -> Array:
    """As in the dump, a column that the layer does not have is 0."""
    absent = np.zeros_like(values["h"])
    return np.stack([values.get(name, absent) for name in dump.columns], axis=-1)
