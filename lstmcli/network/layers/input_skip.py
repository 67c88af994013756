"""A skip connection in a model of sequences, such as one that learns what to add to a signal."""

from dataclasses import dataclass

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import (
    Apply,
    Container,
    Layer,
    Shape,
    shape_after,
    steps_for,
    through,
)


@dataclass(frozen=True, eq=False)
class InputSkip(Container):
    """Adds its input to what its layers give: feature by feature, or one `feature` to them all.
    If those layers read the steps out, it adds the last step."""

    TYPE = "input_skip"
    CHILDREN = ("layers",)
    IS_IN_LINE = True

    layers: tuple[Layer, ...]
    feature: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not self.layers:
            raise Error("an input_skip layer must hold the layers that it skips")
        if self.feature is not None and (type(self.feature) is not int or self.feature < 0):
            raise Error(f"a layer's feature must be a whole number from 0, not {self.feature!r}")

    @property
    def features(self) -> slice:
        """Those of its input that are added."""
        return slice(None) if self.feature is None else slice(self.feature, self.feature + 1)

    def steps_for(self, outputs: int) -> int:
        return steps_for(self.layers, outputs)

    def output_shape(self, shape: Shape) -> Shape:
        inner = shape_after(self.layers, shape)
        fits = inner[-1] == shape[-1] if self.feature is None else self.feature < shape[-1]
        if not fits or len(shape) > 2 or inner[:-1] not in ((), shape[:-1]):
            added = "" if self.feature is None else f"feature {self.feature} of "
            raise Error(f"a skip cannot add {added}its input's {shape} to its layers' {inner}")
        return inner

    def combine(self, x: Floats, apply: Apply) -> Floats:
        inner = through(self.layers, x, apply)
        return self.add(inner, (x if x.ndim == inner.ndim else x[..., -1, :])[..., self.features])

    def add(self, inner: Floats, skipped: Floats) -> Floats:
        return inner + skipped
