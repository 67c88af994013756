"""Layers that run on each short piece of a sequence, as under Keras's TimeDistributed."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Apply, Container, Layer, Shape, shape_after, through, walk
from lstmcli.network.layers.recurrent import Recurrent


@dataclass(frozen=True, eq=False)
class SubWindows(Container):
    """Cuts the steps into runs of `window`. Its layers make one vector of each, which is a step
    of what it gives."""

    TYPE = "sub_windows"
    CHILDREN = ("layers",)

    layers: tuple[Layer, ...]
    window: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        self._check_size("window")
        if any(isinstance(layer, Recurrent) or layer.REVERSES for layer in walk(self.layers)):
            raise Error("a sub_windows layer cannot hold a recurrent or a reversing one")

    def steps_for(self, outputs: int) -> int:
        return outputs * self.window

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        steps, features = shape
        if steps % self.window:
            raise Error(f"{steps:,} step(s) do not divide into sub-windows of {self.window}")
        inner = shape_after(self.layers, (self.window, features))
        if len(inner) != 1:
            raise Error("the layers of a sub_windows layer must end in a read-out")
        return steps // self.window, inner[0]

    def cut(self, x: Floats) -> Floats:
        windows, _ = self.output_shape(x.shape[-2:])
        return x.reshape(*x.shape[:-2], windows, self.window, x.shape[-1])

    def combine(self, x: Floats, apply: Apply) -> Floats:
        return through(self.layers, self.cut(x), apply)
