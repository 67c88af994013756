"""The read-out that keeps every step."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class Flatten(Layer):
    """One vector in the order (step, feature), so the number of steps is fixed."""

    TYPE = "flatten"
    IS_READ_OUT = True

    steps: int

    def __post_init__(self) -> None:
        self._check_size("steps")

    def steps_for(self, outputs: int) -> int:
        return self.steps

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        if shape[0] != self.steps:
            raise Error(f"the model flattens exactly {self.steps} steps, and is given {shape[0]}")
        return (shape[0] * shape[1],)

    def apply(self, x: Floats) -> Floats:
        return x.reshape(*x.shape[:-2], *self.output_shape(x.shape[-2:]))
