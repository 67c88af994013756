"""What convolution and pooling over a sequence share: a window that slides along its steps."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape

# Steps before and after the sequence. "same" is what gives one output for each stride begun, with
# the odd step after, as in Keras.
Padding = tuple[int, int] | Literal["same"]
_MOST_STEPS = 1_000_000  # of a window or its padding


class Sliding(Layer):
    stride: int
    padding: Padding

    @property
    @abstractmethod
    def taps(self) -> range:
        """The steps of a window that are read, counted from its first."""

    @property
    def span(self) -> int:
        return self.taps[-1] + 1

    def _check_window(self) -> None:
        self._check_size("stride")
        if self.padding != "same":
            self._check_pair("padding", least=0)
        if max(self.span, self.stride, *self.margins(1)) > _MOST_STEPS:
            raise Error(f"a {self.TYPE} layer's window is past the limit of {_MOST_STEPS:,} steps")

    def margins(self, steps: int) -> tuple[int, int]:
        """The padding before and after a sequence of `steps`."""
        if self.padding != "same":
            return self.padding
        total = max(0, self.span - 1 - (steps - 1) % self.stride)
        return total // 2, total - total // 2

    def steps_for(self, outputs: int) -> int:
        reach = 1 if self.padding == "same" else self.span - sum(self.padding)
        return max(1, (outputs - 1) * self.stride + reach)

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        steps, features = shape
        spare = steps + sum(self.margins(steps)) - self.span
        if spare < 0:
            raise Error(f"{steps} step(s) do not fill a {self.TYPE} layer's window of {self.span}")
        return spare // self.stride + 1, features

    def windows(self, x: Floats) -> Floats:
        """(..., windows, taps * features): each window's steps, end to end."""
        return np.concatenate(self._tapped(x), axis=-1)

    def _tapped(self, x: Floats, fill: float = 0) -> list[Floats]:
        """For each tap, what it reads in every window: (..., windows, features)."""
        windows, _ = Sliding.output_shape(self, x.shape[-2:])
        margins = [(0, 0)] * (x.ndim - 2) + [self.margins(x.shape[-2]), (0, 0)]
        padded = np.pad(x, margins, constant_values=fill)
        return [padded[..., tap :: self.stride, :][..., :windows, :] for tap in self.taps]
