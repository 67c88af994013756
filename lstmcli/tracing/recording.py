"""Following one input through a model: the values on the way, and the units that matter."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstmcli.engine import plain
from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import Recurrent
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import OTHER, Model
from lstmcli.network.scores import scores


def record_all(model: Model, item: Floats) -> list[Values]:
    """Each recurrent layer's values, as (steps, width) arrays."""
    with np.errstate(all="ignore"):
        layers = plain.record(model, item)
    for index, values in enumerate(layers):
        model.check_finite(f"in layer {index}", *values.values())
    return layers


def checked_run(model: Model, sequence: Floats) -> Iterator[tuple[int, list[Values]]]:
    """Each step's number, from 1, and the values of each layer."""
    for step, layers in enumerate(plain.stream(model, sequence), 1):
        for layer, values in zip(model.recurrent_layers, layers, strict=True):
            # A gate that overflows takes a state with it.
            model.check_finite(f"at step {step}", *(values[name] for name in ("x", *layer.STATES)))
        yield step, layers


class DenseStep(NamedTuple):
    products: Floats  # input @ kernel
    sums: Floats  # with the bias
    outputs: Floats  # after the activation


def dense_steps(model: Model, h: Floats) -> list[DenseStep]:
    steps = []
    for layer in model.denses:
        products = h @ layer.kernel
        sums = products + layer.bias
        h = ACTIVATIONS[layer.activation](sums)
        steps.append(DenseStep(products, sums, h))
    return steps


def colour_range(values: Floats) -> tuple[float, float]:
    """The ends of a colour scale that holds `values`: from 0, or even about 0."""
    limit = max(1.0, float(np.abs(values).max()))
    return -limit if values.min() < 0 else 0, limit


@dataclass(frozen=True)
class Trace:
    """One layer at some of the steps. The last step is always among them."""

    model: Model
    layer: int
    steps: list[int]  # from 1
    inputs: Floats  # (steps, inputs), before the model's scaling
    values: Values  # of (steps, width) arrays
    final_h: Floats  # of the last layer
    guesses: Floats  # (steps, outputs): the scores, or the outputs if they are not digits

    @property
    def is_last_layer(self) -> bool:
        return self.layer == len(self.model.recurrent_layers) - 1

    @property
    def recurrent(self) -> Recurrent:
        return self.model.recurrent_layers[self.layer]

    @property
    def units(self) -> int:
        return self.recurrent.units

    @property
    def output_names(self) -> list[str]:
        digits = self.model.reads_digits
        return ["none" if digits and n >= OTHER else str(n) for n in range(self.model.outputs)]

    def ranked_units(self) -> list[int]:
        """The layer's units, those that matter most first. `ranking` says how."""
        model, h = self.model, self.final_h
        if not self.is_last_layer:
            onward = np.abs(model.recurrent_layers[self.layer + 1].kernel).sum(axis=1)
            effects = np.abs(self.values["h"]).mean(axis=0) * onward
        elif model.denses:
            # Row n lacks unit n. The sums are compared, since a sure softmax hardly moves.
            without = dense_steps(model, h - np.diag(h))[-1].sums  # (units, outputs)
            changes = without - dense_steps(model, h)[-1].sums
            if model.reads_digits:
                lead = changes[:, self.guesses[-1].argmax()] - changes.mean(axis=1)
                changes = lead[:, None]
            effects = np.abs(changes).sum(axis=1)
        else:
            effects = np.abs(h)
        return [int(unit) for unit in np.argsort(-effects, kind="stable")]

    @property
    def ranking(self) -> str:
        if not self.is_last_layer:
            return f"by mean |h| times the size of their weights into layer {self.layer + 1}"
        moved = "the answer's lead" if self.model.reads_digits else "the outputs"
        return f"by how far zeroing each one's final h moves {moved}"

    def colour_range(self, name: str, units: list[int]) -> tuple[float, float]:
        """The ends of the colour scale for a gate or a state."""
        low, high = colour_range(self.values[name][:, units])
        if name == "c" and self.recurrent.settings["cell_activation"] == "tanh":
            high = min(math.ceil(high), 3)  # tanh is flat by then; a runaway c would pale the rest
        return -high if low or name in "gch" else 0, high


def trace_layer(model: Model, sequence: Floats, layer: int, steps: set[int]) -> Trace:
    """Run every step, but keep only those in `steps` and the last."""
    wanted = steps | {len(sequence)}
    kept = {step: layers for step, layers in checked_run(model, sequence) if step in wanted}
    shown = [layers[layer] for layers in kept.values()]
    values = {name: np.stack([now[name] for now in shown]) for name in shown[0]}
    last_h = np.stack([layers[-1]["h"] for layers in kept.values()])
    outputs = plain.read_out(model, last_h)
    model.check_finite("in the Dense layers", outputs)
    guesses = scores(model, outputs) if model.reads_digits else outputs
    inputs = sequence[[step - 1 for step in kept]]
    return Trace(model, layer, list(kept), inputs, values, last_h[-1], guesses)
