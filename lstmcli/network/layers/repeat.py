"""From one vector back to a sequence, as between an autoencoder's two halves."""

from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape

_MOST_STEPS = 100_000


@dataclass(frozen=True, eq=False)
class Repeat(Layer):
    """Gives the same vector at each of `steps` steps, which are no longer the input's."""

    TYPE = "repeat"
    STARTS_STEPS = True

    steps: int

    def __post_init__(self) -> None:
        self._check_size("steps")
        if self.steps > _MOST_STEPS:
            raise Error(f"a repeat layer's steps are past the limit of {_MOST_STEPS:,}")

    def steps_for(self, outputs: int) -> int:
        return 1

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 1)
        return self.steps, shape[0]

    def apply(self, x: Floats) -> Floats:
        return np.repeat(x[..., None, :], self.steps, axis=-2)
