"""The read-outs that pool each feature over all the steps."""

from dataclasses import dataclass

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class GlobalPool(Layer):
    IS_READ_OUT = True

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        return shape[1:]


class MeanOfSteps(GlobalPool):
    TYPE = "mean_of_steps"

    def apply(self, x: Floats) -> Floats:
        return np.asarray(x.mean(axis=-2, dtype=np.float64), x.dtype)


class MaxOfSteps(GlobalPool):
    TYPE = "max_of_steps"

    def apply(self, x: Floats) -> Floats:
        return np.asarray(x.max(axis=-2))
