"""Max and average pooling over a sequence."""

import functools
from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.sliding import Padding, Sliding


@dataclass(frozen=True, eq=False)
class Pool1D(Sliding):
    window: int = 2
    stride: int = 2
    padding: Padding = (0, 0)

    def __post_init__(self) -> None:
        self._check_size("window")
        self._check_window()
        if max(self.margins(1)) >= self.window:
            raise Error(f"a {self.TYPE} layer's padding must be shorter than its window")

    @property
    def taps(self) -> range:
        return range(self.window)


class MaxPool1D(Pool1D):
    TYPE = "max_pool1d"

    def apply(self, x: Floats) -> Floats:
        return functools.reduce(np.maximum, self._tapped(x, fill=-np.inf))


@dataclass(frozen=True, eq=False)
class AveragePool1D(Pool1D):
    TYPE = "average_pool1d"

    counts_padding: bool = False  # as zeros, which PyTorch does and Keras does not

    def apply(self, x: Floats) -> Floats:
        ones = np.ones((x.shape[-2], 1), x.dtype)
        counts = functools.reduce(np.add, self._tapped(ones, fill=self.counts_padding))
        return functools.reduce(np.add, self._tapped(x)) / counts
