"""What every kind of layer has: weights, settings, perhaps other layers, and equations."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, Floats

# Of one item: (features,), (steps, features) or (height, width, channels).
Shape = tuple[int, ...]
_AXES = {1: "one vector", 2: "a sequence", 3: "an image"}


@dataclasses.dataclass(frozen=True, eq=False)
class Layer(ABC):
    """A field that is named in neither WEIGHTS nor CHILDREN is a setting, and is saved as one."""

    TYPE: ClassVar[str]  # its name in a model file
    WEIGHTS: ClassVar[tuple[str, ...]] = ()  # the fields that hold arrays
    CHILDREN: ClassVar[tuple[str, ...]] = ()  # those that hold a layer, or a tuple of layers
    IS_READ_OUT: ClassVar[bool] = False  # it turns a sequence into one vector
    IS_PER_STEP: ClassVar[bool] = False  # it works on each step alone, and on one vector alike
    REVERSES: ClassVar[bool] = False  # it turns the order of the steps round
    STARTS_STEPS: ClassVar[bool] = False  # it makes a new sequence of one vector
    IS_IN_LINE: ClassVar[bool] = False  # its children are links of the chain that it is in

    def output_shape(self, shape: Shape) -> Shape:
        """What it makes of one item of `shape`. Raises `Error` if that does not fit."""
        return shape

    @abstractmethod
    def apply(self, x: Floats) -> Floats:
        """The equations, for one item or with any axes of a batch in front."""

    @property
    def weights(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in self.WEIGHTS}

    @property
    def settings(self) -> dict[str, Any]:
        names = (field.name for field in dataclasses.fields(self))
        return {n: getattr(self, n) for n in names if n not in self.WEIGHTS + self.CHILDREN}

    @property
    def children(self) -> tuple["Layer", ...]:
        held = (getattr(self, name) for name in self.CHILDREN)
        return tuple(x for each in held for x in (each if isinstance(each, tuple) else [each]))

    @property
    def parameters(self) -> int:
        return sum(array.size for layer in walk([self]) for array in layer.weights.values())

    @property
    def shrinks_by(self) -> tuple[int, int]:
        """What it divides an image's height and width by."""
        return 1, 1

    @property
    def grows_by(self) -> tuple[int, int]:
        return 1, 1

    def steps_for(self, outputs: int) -> int:
        """The fewest steps from which it makes a sequence of `outputs` steps."""
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy's arrays are read-only too.
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def _freeze(self, name: str, shape: tuple[int | None, ...]) -> None:
        """Check an array (None stands for any length), and keep a float32 copy that nobody can
        change."""
        given = np.asarray(getattr(self, name))
        fits = given.ndim == len(shape) and all(
            length > 0 and wanted in (None, length)
            for length, wanted in zip(given.shape, shape, strict=True)
        )
        if not fits:
            wanted = " × ".join(str(length or "any") for length in shape)
            raise Error(f"a layer's {name} has the shape {given.shape}, where {wanted} fits")
        most = np.finfo(np.float32).max
        if given.dtype.kind not in "fiu" or not (-most <= given.min() and given.max() <= most):
            raise Error(f"a layer's {name} holds values that are not finite numbers")
        frozen = np.frombuffer(given.astype(np.float32, copy=False).tobytes(), np.float32)
        object.__setattr__(self, name, frozen.reshape(given.shape))

    def _check_size(self, name: str) -> None:
        size = getattr(self, name)
        if type(size) is not int or size < 1:
            raise Error(f"a layer's {name} must be a whole number from 1, not {size!r}")

    def _check_pair(self, name: str, least: int = 1) -> None:
        pair = getattr(self, name)
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        if not is_pair or any(type(size) is not int or size < least for size in pair):
            raise Error(f"a layer's {name} must be two whole numbers from {least}, not {pair!r}")
        object.__setattr__(self, name, tuple(pair))

    def _expect(self, shape: Shape, axes: int, inputs: int | None = None) -> None:
        if len(shape) != axes:
            raise Error(
                f"a {self.TYPE} layer takes {_AXES[axes]}, and is given {_AXES[len(shape)]}"
            )
        if inputs not in (None, shape[-1]):
            raise Error(f"a layer of {shape[-1]} units feeds one of {inputs} inputs")


Apply = Callable[[Layer, Floats], Floats]


class Weighted(Layer):
    """A layer whose `kernel` maps `inputs` values to `units`, at each step or pixel."""

    kernel: Floats
    bias: Floats

    @property
    def inputs(self) -> int:
        return int(self.kernel.shape[-2])

    @property
    def units(self) -> int:
        return int(self.kernel.shape[-1])


class Container(Layer):
    """A layer that holds others. Each engine runs those in its own way."""

    @abstractmethod
    def combine(self, x: Floats, apply: Apply) -> Floats:
        """The equations, with `apply(child, x)` standing for a child's."""

    def apply(self, x: Floats) -> Floats:
        return self.combine(x, lambda child, fed: child.apply(fed))


def check_activation(name: str) -> None:
    if name not in ACTIVATIONS:
        raise Error(f"the activation {name!r} is not one of {', '.join(ACTIVATIONS)}")


def walk(layers: Iterable[Layer]) -> Iterator[Layer]:
    """Every layer in the order that they run, each followed by those that it holds."""
    for layer in layers:
        yield layer
        yield from walk(layer.children)


def in_line(layers: Iterable[Layer]) -> Iterator[Layer]:
    """The layers that a sequence goes through, one feeding the next, without the skips that go
    round some of them."""
    for layer in layers:
        yield from in_line(layer.children) if layer.IS_IN_LINE else [layer]


def substitute(layers: Iterable[Layer], changed: Mapping[Layer, Layer]) -> tuple[Layer, ...]:
    """`layers`, with those in `changed` replaced, however deeply they are held."""

    def within(held: Layer | tuple[Layer, ...]) -> Any:
        if isinstance(held, tuple):
            return tuple(map(within, held))
        if held in changed or not any(inner in changed for inner in walk(held.children)):
            return changed.get(held, held)
        return dataclasses.replace(held, **{n: within(getattr(held, n)) for n in held.CHILDREN})

    return tuple(map(within, layers))


def through(layers: Iterable[Layer], x: Floats, apply: Apply) -> Floats:
    for layer in layers:
        x = apply(layer, x)
    return x


def shape_after(layers: Iterable[Layer], shape: Shape) -> Shape:
    for layer in layers:
        shape = layer.output_shape(shape)
    return shape


def steps_for(layers: Sequence[Layer], outputs: int) -> int:
    """The fewest steps from which they give that many rows of outputs."""
    for layer in reversed(layers):
        outputs = layer.steps_for(outputs)
    return outputs


def apply_all(layers: Iterable[Layer], x: Floats) -> Floats:
    for layer in layers:
        x = layer.apply(x)
    return x
