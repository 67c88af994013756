"""Max pooling over an image."""

import functools
from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class MaxPool2D(Layer):
    """Windows do not overlap. Rows and columns that do not fill one are dropped."""

    TYPE = "max_pool2d"

    window: tuple[int, int] = (2, 2)  # height, width

    def __post_init__(self) -> None:
        self._check_pair("window")

    @property
    def shrinks_by(self) -> tuple[int, int]:
        return self.window

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        if shape[0] < self.window[0] or shape[1] < self.window[1]:
            raise Error(f"an image of {shape[:2]} is smaller than a window of {self.window}")
        return shape[0] // self.window[0], shape[1] // self.window[1], shape[2]

    def apply(self, x: Floats) -> Floats:
        (height, width), (down, across) = x.shape[-3:-1], self.window
        x = x[..., : height - height % down, : width - width % across, :]
        x = functools.reduce(np.maximum, (x[..., dy::down, :, :] for dy in range(down)))
        return functools.reduce(np.maximum, (x[..., dx::across, :] for dx in range(across)))
