"""The read-out of a bidirectional layer in which each direction has seen the whole sequence."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape
from lstmcli.network.layers.bidirectional import MERGES, check_merge


@dataclass(frozen=True, eq=False)
class FinalStates(Layer):
    """Merges the first `forward_units` features of the last step with the rest of the first."""

    TYPE = "final_states"
    IS_READ_OUT = True

    forward_units: int
    merge: str = "concat"

    def __post_init__(self) -> None:
        self._check_size("forward_units")

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2)
        if shape[1] <= self.forward_units:
            raise Error(f"{shape[1]} features leave none for the backward direction")
        check_merge(self.merge, self.forward_units, shape[1] - self.forward_units)
        return (shape[1] if self.merge == "concat" else self.forward_units,)

    def apply(self, x: Floats) -> Floats:
        split = self.forward_units
        return MERGES[self.merge](x[..., -1, :split], x[..., 0, split:])
