"""A model on its way in. Every importer builds one, a layer at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lstmcli.network.activations import Floats
from lstmcli.network.layers import Bidirectional, Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Shape, Weighted, in_line, shape_after, substitute, walk
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps, MeanOfSteps
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import check_size
from lstmcli.porting.importers.cells import Cell
from lstmcli.porting.importers.obstacles import unsupported

Array = NDArray[Any]
ADVICE = "save or copy it again"
SECOND_BIASES = "_second_biases"  # the key in a model's provenance, for `verify`
JOINTS = frozenset({"read-out", "after", "hidden", "output", "skip"})  # which weights do not say
_ANY_STEPS = 2**62  # enough to fill any window


@dataclass(frozen=True)
class Draft:
    format: str
    layers: tuple[Layer, ...] = ()
    features: int = 0  # of the input's steps; 0 until a layer or the file tells
    steps: int | None = None  # if the source records them
    second_biases: tuple[Floats, ...] = ()  # for each recurrent layer
    mean: float = 0.0  # the source feeds its first layer (input - mean) / std
    std: float = 1.0
    is_stream: bool = False  # the source carries its states from one call to the next
    guessed: frozenset[str] = frozenset()  # what is not recorded: "gate", "cell", or JOINTS
    notes: tuple[str, ...] = ()

    @property
    def recurrent_layers(self) -> list[Recurrent]:
        return [layer for layer in walk(self.layers) if isinstance(layer, Recurrent)]

    @property
    def last(self) -> Layer | None:
        return self.layers[-1] if self.layers else None

    @property
    def chain(self) -> list[Layer]:
        return list(in_line(self.layers))

    @property
    def shape(self) -> Shape:
        """Of what the layers so far give."""
        windows = math.prod(x.window for x in self.chain if isinstance(x, SubWindows))
        return shape_after(self.layers, (self.steps or _ANY_STEPS * windows, self.features))

    @property
    def width(self) -> int:
        return self.shape[-1]

    @property
    def has_steps(self) -> bool:
        turns = [layer for layer in self.chain if layer.IS_READ_OUT or layer.STARTS_STEPS]
        return not turns or turns[-1].STARTS_STEPS

    @property
    def end_of_steps(self) -> int:
        """The place from which the layers work on each step alone, or on one vector."""
        return max((n + 1 for n, x in enumerate(self.layers) if not x.IS_PER_STEP), default=0)

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    def note(self, text: str) -> Self:
        return replace(self, notes=(*self.notes, text))

    def add(self, layer: Layer) -> Self:
        check_size(4 * (self.parameters + layer.parameters))
        weighted = (each.inputs for each in walk([layer]) if isinstance(each, Weighted))
        inputs = len(layer.mean) if isinstance(layer, Scale) else next(weighted, 0)
        return replace(self, layers=(*self.layers, layer), features=self.features or inputs)

    def recurrent(self, *cells: Cell, merge: str = "concat") -> Self:
        """Add one recurrent layer, or the two directions of a bidirectional one."""
        first, *backward = (cell.layer for cell in cells)
        draft = self.add(Bidirectional(first, backward[0], merge) if backward else first)
        return replace(draft, second_biases=(*self.second_biases, *(c.second_bias for c in cells)))

    def reverse(self) -> Self:
        if isinstance(self.last, Reverse):
            return replace(self, layers=self.layers[:-1])
        return self.add(Reverse())

    def dense(self, kernel: Array, bias: Array | None = None, activation: str = "linear") -> Self:
        bias = np.zeros(kernel.shape[1:]) if bias is None else bias
        return self.add(Dense(kernel, bias, activation))

    def convolve(self, kernel: Array, bias: Array | None, groups: int, **settings: Any) -> Self:
        """`kernel` is (taps, inputs of a group, units). Between groups it is filled with zeros."""
        taps, inputs, units = kernel.shape
        if groups < 1 or units % groups:
            raise ValueError(f"{units} filters do not make {groups} groups")
        check_size(4 * kernel.size * groups)
        is_own = np.arange(groups * inputs)[:, None] // inputs == np.arange(units) * groups // units
        whole = np.tile(kernel, (1, groups, 1)) * is_own  # (taps, groups * inputs, units)
        layer = Conv1D(whole, np.zeros(units) if bias is None else bias, **settings)
        if layer.stride == 1:  # then "same" is the same for any number of steps
            layer = replace(layer, padding=layer.margins(taps))
        return self.add(layer)

    def activate(self, activation: str) -> Self:
        """Add an activation that stands by itself."""
        if activation == "linear":
            return self
        if isinstance(self.last, Dense | Conv1D) and self.last.activation == "linear":
            return self.change_last(activation=activation)
        return self.add(Activation(activation))

    def normalise(self, mean: ArrayLike, scale: ArrayLike, offset: ArrayLike) -> Self:
        """Add `(x - mean) * scale + offset`. Each is one number, or one for each feature."""
        ones = np.ones(self.width or np.broadcast(mean, scale, offset).size)
        return self.add(Scale(*(np.ravel(each) * ones for each in (mean, scale, offset))))

    def rescale(self, scale: Any, offset: Any) -> Self:
        """Add `x * scale + offset`, as part of what comes just before if that is linear."""
        last = self.last
        if last is None and np.ptp(scale) == np.ptp(offset) == 0 and np.all(scale):
            std = self.std / np.ravel(scale)[0].item()
            return replace(self, mean=self.mean - np.ravel(offset)[0].item() * std, std=std)
        if isinstance(last, Dense | Conv1D) and last.activation == "linear":
            return self.change_last(kernel=last.kernel * scale, bias=last.bias * scale + offset)
        if isinstance(last, Scale):
            return self.change_last(scale=last.scale * scale, offset=last.offset * scale + offset)
        if np.all(scale == 1):
            return self.normalise(np.negative(offset), 1, 0)
        return self.normalise(0, scale, offset)

    def read_out(self, name: str, merge: str = "concat") -> Self:
        """`name` is one of --readout's."""
        if name == "every-step":
            return self
        if name == "final-states" and (both := self.last_bidirectional):
            return self.add(FinalStates(both.forward.units, merge))
        if name == "flatten":
            if not (self.steps or any(layer.STARTS_STEPS for layer in self.chain)):
                raise unsupported("flattening any number of steps", "save it with a fixed number")
            return self.add(Flatten(self.shape[0]))
        if pool := {"mean": MeanOfSteps, "max": MaxOfSteps}.get(name):
            return self.add(pool())
        # What works on each step alone need only work on the last.
        place = self.end_of_steps
        before, after = self.layers[:place], self.layers[place:]
        if before and isinstance(skip := before[-1], InputSkip):
            inner = replace(self, layers=skip.layers).read_out(name).layers
            return replace(self, layers=(*before[:-1], replace(skip, layers=inner), *after))
        return replace(self, layers=(*before, LastStep(), *after))

    def skip(self, start: Self, feature: int | None) -> Self:
        """Add to the values so far those that the draft gave at `start`."""
        count = len(start.layers)
        before, inner = self.layers[:count], self.layers[count:]
        has_same_input = (self.steps, self.features) == (start.steps, start.features)
        if before != start.layers or not (inner and has_same_input):
            raise unsupported("a skip connection, where it stands,")
        if (self.mean, self.std) != (start.mean, start.std):  # the skip goes round that scaling
            ones, mean = np.ones(self.features), (self.mean - start.mean) / start.std
            inner = Scale(mean * ones, start.std / self.std * ones, 0 * ones), *inner
        layers = *before, InputSkip(inner, feature)
        draft = replace(self, layers=layers, mean=start.mean, std=start.std)
        _ = draft.shape  # which raises if they do not fit
        return draft

    @property
    def can_stream(self) -> bool:
        """Whether calls that carry the states on give what one long sequence gives."""
        return all(x.IS_PER_STEP or isinstance(x, Recurrent | LastStep) for x in self.chain)

    def as_stream(self) -> Self:
        """For a source that carries its states from call to call."""
        if not self.can_stream:
            return self.note("it runs as one call of the source does, from zero states")
        note = "its states start at zero, and are carried from row to row for any number of steps"
        return replace(self, steps=None, is_stream=True).note(note)

    @property
    def last_bidirectional(self) -> Bidirectional | None:
        """The layer whose two directions still lie side by side in each step, if there is one."""
        for layer in reversed(self.layers):
            if isinstance(layer, Bidirectional) and layer.merge == "concat":
                return layer
            if not isinstance(layer, Scale | Activation):
                break
        return None

    def change_last(self, **changes: Any) -> Self:
        return self.change(self.layers[-1:], **changes)

    def change(self, chosen: Sequence[Layer], **changes: Any) -> Self:
        """Give the `chosen` layers those of the `changes` that they have a field for."""
        changed = {
            layer: replace(layer, **{n: new for n, new in changes.items() if hasattr(layer, n)})
            for layer in chosen
        }
        return replace(self, layers=substitute(self.layers, changed))
