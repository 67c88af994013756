"""An activation that has no Dense layer or convolution to belong to."""

from dataclasses import dataclass

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.base import Layer, check_activation


@dataclass(frozen=True, eq=False)
class Activation(Layer):
    TYPE = "activation"
    IS_PER_STEP = True

    activation: str

    def __post_init__(self) -> None:
        check_activation(self.activation)

    def apply(self, x: Floats) -> Floats:
        return ACTIVATIONS[self.activation](x)
