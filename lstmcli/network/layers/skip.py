"""A skip connection."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Apply, Container, Layer, Shape, shape_after, through


@dataclass(frozen=True, eq=False)
class Skip(Container):
    """Gives x + layers(x). Skips inside skips, each going down and up again, make a U-Net."""

    TYPE = "skip"
    CHILDREN = ("layers",)

    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))

    def output_shape(self, shape: Shape) -> Shape:
        if (inner := shape_after(self.layers, shape)) != shape:
            raise Error(f"a skip cannot add its layers' {inner} to its input's {shape}")
        return shape

    def combine(self, x: Floats, apply: Apply) -> Floats:
        return x + through(self.layers, x, apply)
