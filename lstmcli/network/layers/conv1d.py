"""Convolution over a sequence."""

from dataclasses import dataclass

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.base import Shape, Weighted, check_activation
from lstmcli.network.layers.sliding import Padding, Sliding


@dataclass(frozen=True, eq=False)
class Conv1D(Sliding, Weighted):
    """The padding is zeros. A causal convolution has all of it before the sequence."""

    TYPE = "conv1d"
    WEIGHTS = "kernel", "bias"

    kernel: Floats  # (taps, inputs, units)
    bias: Floats  # (units,)
    stride: int = 1
    dilation: int = 1  # the steps from one tap to the next
    padding: Padding = (0, 0)
    activation: str = "linear"

    def __post_init__(self) -> None:
        self._freeze("kernel", (None,) * 3)
        self._freeze("bias", (self.units,))
        self._check_size("dilation")
        self._check_window()
        check_activation(self.activation)

    @property
    def taps(self) -> range:
        return range(0, len(self.kernel) * self.dilation, self.dilation)

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2, self.inputs)
        return super().output_shape(shape)[0], self.units

    def apply(self, x: Floats) -> Floats:
        z = self.bias
        for tapped, kernel in zip(self._tapped(x), self.kernel, strict=True):
            z = z + tapped @ kernel
        return ACTIVATIONS[self.activation](z)
