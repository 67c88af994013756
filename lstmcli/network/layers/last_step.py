"""The usual read-out of a sequence."""

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


class LastStep(Layer):
    TYPE = "last_step"
    IS_READ_OUT = True

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        return shape[1:]

    def apply(self, x: Floats) -> Floats:
        return x[..., -1, :]
