"""Folding squares of pixels into channels, and back.

A folded pixel's channels are in the order (dy, dx, channel), as in ONNX's SpaceToDepth. PyTorch's
`pixel_unshuffle` has (channel, dy, dx)."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class SpaceToDepth(Layer):
    TYPE = "space_to_depth"

    size: int = 2  # the side of a square

    def __post_init__(self) -> None:
        self._check_size("size")

    @property
    def shrinks_by(self) -> tuple[int, int]:
        return self.size, self.size

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        (height, width, channels), n = shape, self.size
        if height % n or width % n:
            raise Error(f"an image of {shape[:2]} does not fold into squares of {n}")
        return height // n, width // n, n * n * channels

    def apply(self, x: Floats) -> Floats:
        batch, (rows, columns, depth) = x.shape[:-3], self.output_shape(x.shape[-3:])
        squares = x.reshape(*batch, rows, self.size, columns, depth // self.size)
        return squares.swapaxes(-3, -2).reshape(*batch, rows, columns, depth)


@dataclass(frozen=True, eq=False)
class DepthToSpace(Layer):
    TYPE = "depth_to_space"

    size: int = 2

    def __post_init__(self) -> None:
        self._check_size("size")

    @property
    def grows_by(self) -> tuple[int, int]:
        return self.size, self.size

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 3)
        (rows, columns, depth), n = shape, self.size
        if depth % (n * n):
            raise Error(f"{depth} channels do not unfold into squares of {n}")
        return rows * n, columns * n, depth // (n * n)

    def apply(self, x: Floats) -> Floats:
        squares = x.reshape(*x.shape[:-1], self.size, x.shape[-1] // self.size)
        return squares.swapaxes(-3, -2).reshape(*x.shape[:-3], *self.output_shape(x.shape[-3:]))
