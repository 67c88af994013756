"""Nearest-neighbour upsampling."""

from dataclasses import dataclass

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class Upsample(Layer):
    TYPE = "upsample"

    size: int | tuple[int, int] = 2  # each pixel becomes a square of this side, or (down, across)

    def __post_init__(self) -> None:
        if isinstance(self.size, tuple | list):
            self._check_pair("size")
        else:
            self._check_size("size")

    @property
    def grows_by(self) -> tuple[int, int]:
        return self.size if isinstance(self.size, tuple) else (self.size, self.size)

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        down, across = self.grows_by
        return shape[0] * down, shape[1] * across, shape[2]

    def apply(self, x: Floats) -> Floats:
        down, across = self.grows_by
        return x.repeat(across, axis=-2).repeat(down, axis=-3)
