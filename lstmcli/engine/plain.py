"""A model run by its layers' own equations, with every gate and state kept."""

from collections.abc import Iterator, Sequence

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers import Layer, Recurrent
from lstmcli.network.layers.base import Container, apply_all, walk
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model


def outputs(model: Model, x: Floats) -> Floats:
    """For one item, or a batch of them."""
    return apply_all(model.layers, model.scale(x))


def record(model: Model, item: Floats) -> list[Values]:
    """For each recurrent layer, its input `x`, gates and states as (steps, width) arrays. A
    backward layer's rows are in the input's order too."""
    recorded: list[Values] = []

    def apply(layer: Layer, x: Floats) -> Floats:
        if isinstance(layer, Recurrent):
            recorded.append(_record_layer(layer, x))
            return recorded[-1]["h"]
        return layer.combine(x, apply) if isinstance(layer, Container) else layer.apply(x)

    x = model.scale(item)
    for layer in model.layers:
        x = apply(layer, x)
    return [
        {name: rows[::-1] for name, rows in values.items()} if is_backward else values
        for values, is_backward in zip(recorded, model.reads_backward, strict=True)
    ]


def _record_layer(layer: Recurrent, x: Floats) -> Values:
    whole = {name: np.empty((len(x), layer.units), x.dtype) for name in layer.MEANINGS}
    now = layer.zero_state()
    for index, row in enumerate(x):
        now = layer.step(row, now)
        for name, rows in whole.items():
            rows[index] = now[name]
    return {"x": x.copy(), **whole}


def stream(
    model: Model, sequence: Floats, start: Sequence[Values] | None = None
) -> Iterator[list[Values]]:
    """A model that can run by step, in flat memory: each recurrent layer's values as vectors."""
    recurrent = model.recurrent_layers
    now = list(start or (layer.zero_state() for layer in recurrent))
    end = next(n for n, layer in enumerate(model.layers) if recurrent[-1] in walk([layer]))

    def apply(layer: Layer, x: Floats) -> Floats:
        if isinstance(layer, Recurrent):
            index = recurrent.index(layer)
            now[index] = {"x": x, **layer.step(x, now[index])}
            return now[index]["h"]
        if isinstance(layer, Container):
            return layer.combine(x, apply)
        return x if layer.IS_READ_OUT else layer.apply(x)

    for x in model.scale(sequence):
        for layer in model.layers[: end + 1]:
            x = apply(layer, x)
        yield list(now)


def final_values(model: Model, sequence: Floats) -> list[Values]:
    """What `stream` ends with."""
    values = [layer.zero_state() for layer in model.recurrent_layers]
    for now in stream(model, sequence):
        values = now
    return values


def read_out(model: Model, h: Floats) -> Floats:
    """A stack's outputs, had its last recurrent layer ended with `h` (..., units)."""
    return apply_all(model.denses, h)
