"""Nearest-neighbour upsampling."""

from dataclasses import dataclass

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class Upsample(Layer):
    TYPE = "upsample"

    size: int = 2  # each pixel becomes a square of this side

    def __post_init__(self) -> None:
        self._check_size("size")

    @property
    def grows_by(self) -> tuple[int, int]:
        return self.size, self.size

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        return shape[0] * self.size, shape[1] * self.size, shape[2]

    def apply(self, x: Floats) -> Floats:
        return x.repeat(self.size, axis=-2).repeat(self.size, axis=-3)
