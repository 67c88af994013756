"""From an image to a sequence."""

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


class ColumnsToSteps(Layer):
    """Each column, from the left, is a step. Its features are in the order (row, channel)."""

    TYPE = "columns_to_steps"

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        height, width, channels = shape
        return width, height * channels

    def apply(self, x: Floats) -> Floats:
        return x.swapaxes(-3, -2).reshape(*x.shape[:-3], *self.output_shape(x.shape[-3:]))
