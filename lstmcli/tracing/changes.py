"""What if: an input with rows erased, or a layer with a gate held or a unit zeroed."""

import dataclasses
import math
import re
from dataclasses import dataclass, field

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, HARD_SIGMOID_SLOPES, Floats
from lstmcli.network.layers import Recurrent
from lstmcli.network.layers.base import substitute
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model

_SATURATED = 20.0  # beyond this sum, sigmoid and tanh are exactly at their ends in float32


@dataclass(frozen=True)
class Change:
    layer: int  # the recurrent layer whose gates and units are meant
    erased_rows: tuple[range, ...] = ()  # from 1
    held_gates: dict[str, float] = field(default_factory=dict)  # in every unit, at every step
    zeroed_units: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.erased_rows or self.held_gates or self.zeroed_units)

    def __str__(self) -> str:
        inside = [f"{gate} held at {value:g}" for gate, value in self.held_gates.items()]
        inside += [f"unit {unit} zeroed" for unit in self.zeroed_units]
        parts = [f"{' and '.join(inside)} in layer {self.layer}"] if inside else []
        if rows := self.erased_rows:
            spans = ", ".join(f"{r[0]} to {r[-1]}" if len(r) > 1 else str(r[0]) for r in rows)
            parts.insert(0, f"row{'s' * (sum(map(len, rows)) > 1)} {spans} erased")
        return ", and ".join(parts)

    def apply(self, model: Model, item: Floats) -> tuple[Model, Floats]:
        """A changed copy of each. Only the plain engine can run that model."""
        item = item.copy()
        for rows in self.erased_rows:
            item[rows[0] - 1 : rows[-1]] = 0
        old = new = model.recurrent_layers[self.layer]
        for gate, value in self.held_gates.items():
            new = _with_gate_held(new, gate, value)
        if self.zeroed_units:
            new = _with_units_zeroed(new, list(self.zeroed_units))
        return dataclasses.replace(model, layers=substitute(model.layers, {old: new})), item


def parse_rows(text: str) -> tuple[range, ...]:
    spans = []
    for part in text.split(","):
        ends = re.fullmatch(r" *([0-9]{1,9})(?:-([0-9]{1,9}))? *", part)
        if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]):
            raise Error(f"{text!r} is no list of rows; count from 1, as in 1-11 or 3,20-28")
        spans.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return tuple(spans)


def parse_held_gate(text: str, layer: Recurrent) -> tuple[str, float]:
    gate, _, written = (part.strip() for part in text.partition("="))
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    if gate not in list(layer.GATES) or not abs(value) < 1e30:
        gates = ", ".join(layer.GATES)
        raise Error(f"{text!r} is not GATE=NUMBER; this layer's gates are {gates}")
    _sum_that_gives(value, layer, gate)
    return gate, value


def _sum_that_gives(value: float, layer: Recurrent, gate: str) -> float:
    activation = layer.activations[layer.MEANINGS[gate] == "candidate"]
    with np.errstate(all="ignore"):
        if activation == "sigmoid":
            z = 2 * np.arctanh(2 * value - 1).clip(-_SATURATED / 2, _SATURATED / 2)
        elif activation == "tanh":
            z = np.arctanh(value).clip(-_SATURATED, _SATURATED)
        elif activation in HARD_SIGMOID_SLOPES:
            z = (value - 0.5) / HARD_SIGMOID_SLOPES[activation]
        else:
            z = value
    if not np.isclose(ACTIVATIONS[activation](np.array(z)), value):
        raise Error(f"{gate} comes from {activation}, which never gives {value:g}")
    return float(z)


def _with_gate_held(layer: Recurrent, gate: str, value: float) -> Recurrent:
    """The gate's weights become 0, so that its bias alone decides."""
    start = layer.GATES.index(gate) * layer.units
    columns = slice(start, start + layer.units)
    weights = {name: array.copy() for name, array in layer.weights.items()}
    weights["kernel"][:, columns] = weights["recurrent_kernel"][:, columns] = 0
    weights["bias"][columns] = _sum_that_gives(value, layer, gate)
    if layer.MEANINGS[gate] == "candidate" and "recurrent_bias" in weights:
        weights["recurrent_bias"][:] = 0
    return dataclasses.replace(layer, **weights)


def _with_units_zeroed(layer: Recurrent, units: list[int]) -> Recurrent:
    def step(_: Recurrent, x: Floats, previous: Values) -> Values:
        values = layer.step(x, previous)
        values["h"][..., units] = 0
        return values

    kind = type(type(layer).__name__, (type(layer),), {"step": step})
    zeroed: Recurrent = kind(**layer.weights, **layer.settings)
    return zeroed
