"""What is known of one recurrent layer after one input has gone through the model."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers import Layer, Recurrent
from lstmcli.network.layers.base import walk
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import OTHER, Model
from lstmcli.text import printable
from lstmcli.tracing.changes import Change

BLANK_NAME = "_"  # for CTC's blank


class Stage(NamedTuple):
    layer: Layer
    x: Floats  # what it was fed
    y: Floats  # what it gave
    skipped: Floats | None = None  # the steps that go round a skip, whose x is what its layers gave


def position_of(model: Model, layer: int) -> int:
    """The place in `model.chain` of a recurrent layer, or of the layer that holds it."""
    return [
        position
        for position, outer in enumerate(model.chain)
        for inner in walk([outer])
        if isinstance(inner, Recurrent)
    ][layer]


def is_decoder(model: Model, layer: int) -> bool:
    """Whether a recurrent layer's steps are copies of one vector, and not the input's rows."""
    return any(each.STARTS_STEPS for each in model.chain[: position_of(model, layer)])


def last_directions(model: Model) -> list[int]:
    """The last recurrent layer, or both halves of it if it is bidirectional."""
    layers = range(len(model.recurrent_layers))
    return [n for n in layers if position_of(model, n) == position_of(model, -1)]


def colour_range(values: Floats) -> tuple[float, float]:
    """The ends of a colour scale that holds `values`: from 0, or even about 0."""
    limit = max(1.0, float(np.abs(values).max()))
    return -limit if values.min() < 0 else 0, limit


def output_names(model: Model) -> list[str]:
    if model.reads_digits:
        return ["none" if n >= OTHER else str(n) for n in range(model.outputs)]
    labels = [printable(label)[:12] or BLANK_NAME for label in model.labels]
    return labels or [str(n) for n in range(model.outputs)]


@dataclass(frozen=True)
class Trace:
    """One layer at some of its steps, in the input's order even if it reads backward."""

    model: Model  # with `change` made, as is `item`
    item: Floats
    change: Change
    layer: int
    step_count: int
    steps: list[int]  # from 1
    inputs: Floats  # (steps, width)
    inputs_are_the_models: bool  # before its scaling; otherwise they are the layer's own x
    input_range: tuple[float, float]
    values: Values  # of (steps, width) arrays
    guesses: Floats | None  # (steps, outputs): each step's own scores, or the scores so far
    last_h: Floats  # what the last recurrent layer passes on, at all of its steps
    tail: list[Stage]  # the layers after that one
    scores: Floats  # the model's outputs, made into scores if they are digits or characters

    @property
    def recurrent(self) -> Recurrent:
        return self.model.recurrent_layers[self.layer]

    @property
    def units(self) -> int:
        return self.recurrent.units

    @property
    def is_backward(self) -> bool:
        return self.model.reads_backward[self.layer]

    @property
    def layer_name(self) -> str:
        direction = ", backward" if self.is_backward else ", forward"
        return f"layer {self.layer}{direction * any(self.model.reads_backward)}"

    @property
    def answers_every_step(self) -> bool:
        return self.scores.ndim == 2

    @property
    def last_scores(self) -> Floats:
        return self.scores[-1] if self.answers_every_step else self.scores

    @property
    def final_h(self) -> Floats:
        h: Floats = self.values["h"][0 if self.is_backward else -1]
        return h

    def step_before(self, step: int) -> int | None:
        """The one that the layer read just before, if any."""
        before = step + 1 if self.is_backward else step - 1
        return before if 1 <= before <= self.step_count else None

    def at(self, step: int | None) -> Values:
        """The values at a step that was kept. None stands for the zeros before the first."""
        if step is None:
            return self.recurrent.zero_state()
        index = self.steps.index(step)
        return {name: rows[index] for name, rows in self.values.items()}

    def is_zeroed(self, unit: int) -> bool:
        return self.change.layer == self.layer and unit in self.change.zeroed_units

    def part(self, rows: slice) -> Self:
        return replace(
            self,
            steps=self.steps[rows],
            inputs=self.inputs[rows],
            values={name: each[rows] for name, each in self.values.items()},
            guesses=None if self.guesses is None else self.guesses[rows],
        )

    def colour_range(self, name: str, units: list[int]) -> tuple[float, float]:
        """The ends of the colour scale for a gate or a state."""
        low, high = colour_range(self.values[name][:, units])
        if name == "c" and self.recurrent.settings["cell_activation"] == "tanh":
            high = min(math.ceil(high), 3)  # tanh is flat by then; a runaway c would pale the rest
        is_gate = self.recurrent.MEANINGS[name].endswith("gate")
        return 0 if is_gate and not low else -high, high
