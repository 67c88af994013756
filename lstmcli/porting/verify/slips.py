"""Recurrent layers whose formula has a slip in it, as a hand-written port's may."""

from dataclasses import fields
from typing import Any

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import LSTM, Recurrent
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.recurrent import Values


class _OverwritesState(Recurrent):
    """Each unit's sums see the new h of the units before it."""

    def step(self, x: Floats, previous: Values) -> Values:
        right: Any = super()
        h, values = previous["h"].astype(x.dtype), right.step(x, previous)
        for unit in range(1, self.units):
            h[unit - 1] = values["h"][unit - 1]
            for name, seen in right.step(x, previous | {"h": h}).items():
                values[name][unit] = seen[unit]
        return dict(values)


class OverwritingLSTM(_OverwritesState, LSTM):
    pass


class OverwritingGRU(_OverwritesState, GRU):
    pass


class StaleCellLSTM(LSTM):
    def step(self, x: Floats, previous: Values) -> Values:
        values = super().step(x, previous)
        return values | {"h": values["o"] * ACTIVATIONS[self.cell_activation](previous["c"])}


class ReversedUpdateGRU(GRU):
    def step(self, x: Floats, previous: Values) -> Values:
        values = super().step(x, previous)
        return values | {"h": values["z"] * values["n"] + (1 - values["z"]) * previous["h"]}


def with_slip(kind: type[Recurrent], layer: Recurrent) -> Recurrent:
    return kind(*(getattr(layer, field.name) for field in fields(layer)))
