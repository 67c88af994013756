"""Convolution over an image."""

from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.base import Shape, Weighted, check_activation


@dataclass(frozen=True, eq=False)
class Conv2D(Weighted):
    """Half a kernel of zeros is put on each side, as by PyTorch's `Conv2d(padding=k // 2)`."""

    TYPE = "conv2d"
    WEIGHTS = "kernel", "bias"

    kernel: Floats  # (height, width, inputs, units)
    bias: Floats  # (units,)
    stride: tuple[int, int] = (1, 1)  # down, across
    activation: str = "linear"

    def __post_init__(self) -> None:
        self._freeze("kernel", (None,) * 4)
        self._freeze("bias", (self.units,))
        self._check_pair("stride")
        check_activation(self.activation)
        if not all(side % 2 for side in self.kernel.shape[:2]):
            raise Error(f"a conv2d kernel's sides must be odd, not {self.kernel.shape[:2]}")

    @property
    def shrinks_by(self) -> tuple[int, int]:
        return self.stride

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3, self.inputs)
        return -(-shape[0] // self.stride[0]), -(-shape[1] // self.stride[1]), self.units

    def apply(self, x: Floats) -> Floats:
        (height, width), (down, across) = x.shape[-3:-1], self.stride
        margins = [(side // 2, side // 2) for side in self.kernel.shape[:2]]
        padded = np.pad(x, [(0, 0)] * (x.ndim - 3) + margins + [(0, 0)])
        z = self.bias
        for dy, dx in np.ndindex(self.kernel.shape[:2]):
            shifted = padded[..., dy : dy + height : down, dx : dx + width : across, :]
            z = z + shifted @ self.kernel[dy, dx]
        return ACTIVATIONS[self.activation](z)
