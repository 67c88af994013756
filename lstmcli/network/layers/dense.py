"""A fully connected layer."""

from dataclasses import dataclass

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.base import Shape, Weighted, check_activation


@dataclass(frozen=True, eq=False)
class Dense(Weighted):
    """Works on the last axis: of one vector, of every step, or of every pixel."""

    TYPE = "dense"
    WEIGHTS = "kernel", "bias"
    IS_PER_STEP = True

    kernel: Floats  # (inputs, units)
    bias: Floats  # (units,)
    activation: str = "linear"

    def __post_init__(self) -> None:
        self._freeze("kernel", (None, None))
        self._freeze("bias", (self.units,))
        check_activation(self.activation)

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, len(shape), self.inputs)
        return *shape[:-1], self.units

    def apply(self, x: Floats) -> Floats:
        return ACTIVATIONS[self.activation](x @ self.kernel + self.bias)
