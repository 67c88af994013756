"""A sequence from its end."""

from dataclasses import dataclass

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class Reverse(Layer):
    """A recurrent layer that comes after this one is a backward layer."""

    TYPE = "reverse"
    REVERSES = True

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        return shape

    def apply(self, x: Floats) -> Floats:
        return x[..., ::-1, :]
