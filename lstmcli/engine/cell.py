"""The LSTM as the equations have it, one step at a time, with every gate kept."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.model import LSTM, Model


class Values(NamedTuple):
    """One layer's values: vectors for one step, or (steps, width) arrays for a whole run."""

    x: Floats  # input
    i: Floats  # input gate
    f: Floats  # forget gate
    g: Floats  # candidate
    o: Floats  # output gate
    c: Floats  # cell state
    h: Floats  # hidden state, which is also the layer's output


State = tuple[Floats, Floats]  # h, c


def step(layer: LSTM, x: Floats, h: Floats, c: Floats) -> Values:
    gate, candidate, cell = (ACTIVATIONS[name] for name in layer.activations)
    z = x @ layer.kernel + h @ layer.recurrent_kernel + layer.bias  # (4 * units,)
    z_i, z_f, z_g, z_o = z.reshape(4, layer.units)
    i, f, g, o = gate(z_i), gate(z_f), candidate(z_g), gate(z_o)
    c = f * c + i * g
    h = o * cell(c)
    return Values(x, i, f, g, o, c, h)


def _zero_states(model: Model) -> list[State]:
    zeros = (np.zeros(layer.units, np.float32) for layer in model.lstms)
    return [(zero, zero) for zero in zeros]


def run(
    model: Model, sequence: Floats, start: Sequence[State] | None = None
) -> Iterator[list[Values]]:
    """For each row of `sequence` (steps, inputs), the values of each layer."""
    states = start or _zero_states(model)
    for x in model.scale(sequence):
        layers = []
        for layer, (h, c) in zip(model.lstms, states, strict=True):
            layers.append(step(layer, x, h, c))
            x = layers[-1].h
        states = [(values.h, values.c) for values in layers]
        yield layers


def states_after(model: Model, sequence: Floats) -> list[State]:
    """Each layer's h and c once `sequence` has gone through."""
    states = _zero_states(model)
    for layers in run(model, sequence):
        states = [(values.h, values.c) for values in layers]
    return states


@functools.lru_cache(maxsize=16)
def after_blank_rows(model: Model, count: int) -> list[State]:
    """A digit starts with a few blank rows, which always lead to the same state."""
    return states_after(model, np.zeros((count, model.inputs), np.float32))


def record(model: Model, sequence: Floats) -> list[Values]:
    """For each layer, the values of the whole run."""
    steps = len(sequence)
    layers = [
        Values(
            *(np.empty((steps, width), np.float32) for width in [layer.inputs, *[layer.units] * 6])
        )
        for layer in model.lstms
    ]
    for index, now in enumerate(run(model, sequence)):
        for whole, values in zip(layers, now, strict=True):
            for array, vector in zip(whole, values, strict=True):
                array[index] = vector
    return layers


def read_out(model: Model, h: Floats) -> Floats:
    """The Dense layers: from the last LSTM layer's h (..., units) to (..., outputs)."""
    for layer in model.denses:
        h = ACTIVATIONS[layer.activation](h @ layer.kernel + layer.bias)
    return h
