"""Scaling by feature: a scaler, its inverse, or batch normalisation once it is trained."""

from dataclasses import dataclass

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import Layer, Shape


@dataclass(frozen=True, eq=False)
class Scale(Layer):
    """(x - mean) * scale + offset. The mean is not folded into the offset, because float32 would
    then lose a small change in a large reading, such as an air pressure."""

    TYPE = "scale"
    WEIGHTS = "mean", "scale", "offset"
    IS_PER_STEP = True

    mean: Floats  # (features,), as are the others
    scale: Floats
    offset: Floats

    def __post_init__(self) -> None:
        self._freeze("mean", (None,))
        self._freeze("scale", self.mean.shape)
        self._freeze("offset", self.mean.shape)

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, len(shape), len(self.mean))
        return shape

    def apply(self, x: Floats) -> Floats:
        return (x - self.mean) * self.scale + self.offset
