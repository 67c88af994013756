"""Two recurrent layers that read a sequence from its two ends."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Apply, Container, Shape
from lstmcli.network.layers.recurrent import Recurrent

MERGES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "concat": lambda forward, backward: np.concatenate([forward, backward], axis=-1),
    "sum": np.add,
    "mul": np.multiply,
    "ave": lambda forward, backward: (forward + backward) / 2,
}


def check_merge(merge: str, forward_units: int, backward_units: int) -> None:
    if merge not in MERGES:
        raise Error(f"the merge {merge!r} is not one of {', '.join(MERGES)}")
    if merge != "concat" and forward_units != backward_units:
        raise Error(f"the merge {merge} needs as many units in each direction")


@dataclass(frozen=True, eq=False)
class Bidirectional(Container):
    """The backward layer's outputs are turned round again, so that both speak of the same step."""

    TYPE = "bidirectional"
    CHILDREN = "forward", "backward"

    forward: Recurrent
    backward: Recurrent
    merge: str = "concat"

    def __post_init__(self) -> None:
        if not (isinstance(self.forward, Recurrent) and isinstance(self.backward, Recurrent)):
            raise Error("a bidirectional layer must hold two recurrent layers")
        check_merge(self.merge, self.forward.units, self.backward.units)

    def output_shape(self, shape: Shape) -> Shape:
        (steps, forward), (_, backward) = (child.output_shape(shape) for child in self.children)
        return steps, forward + backward if self.merge == "concat" else forward

    def combine(self, x: Floats, apply: Apply) -> Floats:
        forward = apply(self.forward, x)
        backward = apply(self.backward, x[..., ::-1, :])[..., ::-1, :]
        return MERGES[self.merge](forward, backward)
