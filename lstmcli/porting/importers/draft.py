"""A model on its way in. Every importer builds one, a layer at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Dense
from lstmcli.network.model import check_size
from lstmcli.porting.importers.obstacles import unsupported

Array = NDArray[Any]
ADVICE = "save or copy it again"
SECOND_BIASES = "_second_biases"  # the key in a model's provenance for Draft.second_biases


def check_rows(shape: Sequence[int | None], features: int) -> None:
    """An input of `shape` may be flat, or have axes of 1. If it has rows, they are the steps."""
    lengths = [length for length in shape if length != 1]
    if len(lengths) > 1 and lengths[-1] != features:
        raise unsupported(f"a Reshape of the input's rows of {lengths[-1]} into rows of {features}")


@dataclass(frozen=True)
class Draft:
    format: str
    layers: tuple[LSTM | Dense, ...] = ()
    # The part of each LSTM's bias that the source kept apart, which a port may have forgotten.
    second_biases: tuple[Floats, ...] = ()
    mean: float = 0.0  # the source feeds its first LSTM (input - mean) / std
    std: float = 1.0
    takes_unit_pixels: bool = False  # the source is known to take pixel/255
    guessed: frozenset[str] = frozenset()  # activations not recorded: gate, cell, hidden, output
    notes: tuple[str, ...] = ()

    @property
    def lstms(self) -> list[LSTM]:
        return [layer for layer in self.layers if isinstance(layer, LSTM)]

    @property
    def denses(self) -> list[Dense]:
        return [layer for layer in self.layers if isinstance(layer, Dense)]

    @property
    def width(self) -> int:
        """The number of values that the last layer so far gives, or 0 before the first."""
        return self.layers[-1].units if self.layers else 0

    def note(self, text: str) -> Self:
        return replace(self, notes=(*self.notes, text))

    def lstm(
        self, kernel: Array, recurrent_kernel: Array, biases: list[Array], *activations: str
    ) -> Self:
        """Add an LSTM layer that has no bias, one, or two to be summed."""
        if self.denses:
            raise unsupported("a Dense layer or an activation between LSTM layers")
        self._check_size(kernel.size + recurrent_kernel.size)
        zeros = np.zeros(recurrent_kernel.shape[1:], np.float32)
        first, second = (np.asarray(bias, np.float32) for bias in [*biases, zeros, zeros][:2])
        if first.shape != second.shape:
            raise Error(f"an LSTM layer's bias does not fit its {len(recurrent_kernel)} units")
        layer = LSTM(kernel, recurrent_kernel, first + second, *activations)
        return replace(
            self, layers=(*self.layers, layer), second_biases=(*self.second_biases, second)
        )

    def dense(self, kernel: Array, bias: Array | None = None, activation: str = "linear") -> Self:
        if not self.lstms:
            raise unsupported("a Dense layer with no LSTM layer before it")
        self._check_size(kernel.size)
        layer = Dense(kernel, np.zeros(kernel.shape[1:]) if bias is None else bias, activation)
        return replace(self, layers=(*self.layers, layer))

    def activate(self, activation: str) -> Self:
        """Add an activation that stands by itself."""
        if activation == "linear":
            return self
        if not self.lstms:
            raise unsupported(f"{activation} before the first LSTM layer")
        if self.denses and self.denses[-1].activation == "linear":
            return self.change_last(activation=activation)
        self._check_size(self.width**2)
        return self.dense(np.eye(self.width, dtype=np.float32), None, activation)

    def change_last(self, **changes: Any) -> Self:
        return self.change(self.layers[-1:], **changes)

    def change(self, chosen: Sequence[LSTM | Dense], **changes: Any) -> Self:
        layers = (replace(layer, **changes) if layer in chosen else layer for layer in self.layers)
        return replace(self, layers=tuple(layers))

    def rescale(self, scale: float, offset: float) -> Self:
        """Add `input * scale + offset` ahead of the first LSTM layer."""
        std = self.std / scale
        return replace(self, mean=self.mean - offset * std, std=std)

    def _check_size(self, count: int) -> None:
        check_size(4 * (count + sum(layer.parameters for layer in self.layers)))
