"""What a model is. Every one is checked as it is made, wherever its numbers came from."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeVar, cast, get_args

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Bidirectional, Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Shape, in_line, shape_after, steps_for, walk

SIDE = 28  # of the square that a digit is fitted into
LINE_HEIGHT = 32  # of the image that a line of writing is fitted into
DIGITS = tuple("0123456789")
OTHER = 10  # the label, and the output, for what is not a digit
MAX_WEIGHT_BYTES = 256_000_000

InputKind = Literal["digit", "line", "page", "sequence"]
OutputKind = Literal["classes", "ctc", "map", "numbers"]
_INPUT_AXES = {"digit": 2, "line": 3, "page": 3, "sequence": 2}
_OUTPUT_AXES = {"classes": (1, 2), "ctc": (2,), "map": (3,), "numbers": (1, 2, 3)}
Derived = TypeVar("Derived")


class Input(NamedTuple):
    """What a model takes. In `shape`, None stands for any length."""

    kind: InputKind
    shape: tuple[int | None, ...]

    @classmethod
    def digit(cls) -> Self:
        """A 28×28 image whose rows are the steps."""
        return cls("digit", (SIDE, SIDE))

    @classmethod
    def line(cls, height: int, channels: int = 1) -> Self:
        return cls("line", (height, None, channels))

    @classmethod
    def page(cls, channels: int) -> Self:
        return cls("page", (None, None, channels))

    @classmethod
    def sequence(cls, features: int, steps: int | None = None) -> Self:
        return cls("sequence", (steps, features))

    def __str__(self) -> str:
        return {
            "digit": f"an image's {SIDE} rows of {SIDE}",
            "line": f"a line of writing {self.shape[0]} pixels high",
            "page": f"a page of {self.shape[-1]} channel(s)",
            "sequence": f"{self.shape[-1]} values a step",
        }[self.kind]


@dataclass(frozen=True, eq=False)
class Model:
    """One list of layers, what they take, and how their outputs are read."""

    layers: tuple[Layer, ...]
    takes: Input
    gives: OutputKind = "numbers"
    mean: float = 0.0  # the first layer is fed (input - mean) / std
    std: float = 1.0
    labels: tuple[str, ...] = ()  # one for each output, "" for CTC's blank; empty if not known
    temperature: float | None = None  # divides the logits; None when not calibrated
    min_confidence: float = 0.9  # below this a reading is unsure
    provenance: dict[str, Any] = field(default_factory=dict)
    name: str = "the model"  # for messages; not stored in the file
    takes_second_opinion: bool = False  # whether the number reader has a say in its digit
    white: float = 1.0  # what a digit model takes for a pixel of full ink: 1, or 255
    quick: "Model | None" = None  # a smaller reader, of plain numbers, that shares this one's work

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        object.__setattr__(self, "labels", tuple(self.labels))
        if not self.layers:
            raise Error("the model has no layers")
        check_size(4 * self.parameters)
        self._check_input()
        self._check_outputs()
        if self.quick:
            self._check_quick(self.quick)

    def _check_input(self) -> None:
        kind, shape = self.takes
        are_lengths = all(n is None or (type(n) is int and n > 0) for n in shape)
        fits = len(shape) == _INPUT_AXES.get(kind) and are_lengths and shape[-1]
        if not fits or (kind == "digit" and self.takes != Input.digit()):
            raise Error(f"a model cannot take a {kind} of the shape {shape}")
        if not (abs(self.mean) < 1e30 and 1e-30 < abs(self.std) < 1e30):
            raise Error("the input's mean and std must be finite, and std not 0")
        if self.white != 1 and (kind, self.white) != ("digit", 255):
            raise Error("a pixel of full ink is 1, or for a model of digits 255")

    def _check_outputs(self) -> None:
        if self.gives not in get_args(OutputKind):
            raise Error(f"outputs cannot be read as {self.gives!r}")
        if len(self._sample_output) not in _OUTPUT_AXES[self.gives]:
            raise Error(
                f"outputs of the shape {self._sample_output} cannot be read as {self.gives}"
            )
        if (self.labels or self.gives != "numbers") and len(self.labels) != self.outputs:
            raise Error(f"{len(self.labels)} labels do not fit {self.outputs} outputs")
        if self.gives == "ctc" and self.labels[0]:
            raise Error("output 0 is CTC's blank, so its label must be empty")
        if self.temperature is not None and not 0 < self.temperature < math.inf:
            raise Error("the temperature must be above 0")
        if not 0 <= self.min_confidence <= 1:
            raise Error("the confidence threshold must be from 0 to 1")

    def _check_quick(self, quick: "Model") -> None:
        is_alike = (quick.takes, quick.gives, self.gives) == (self.takes, "ctc", "ctc")
        if not is_alike or quick.quick or not set(quick.labels) <= set(self.labels):
            raise Error("a quick reader must read the same lines, with some of the same labels")

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, which leaves behind whatever `derived` has kept.
        return type(self), tuple(getattr(self, each.name) for each in dataclasses.fields(self))

    def derived(self, build: Callable[[Self], Derived]) -> Derived:
        """`build(model)`, made once and kept with the model, whose arrays cannot change."""
        kept = vars(self).setdefault("_derived", {})
        if build not in kept:
            kept[build] = build(self)
        return cast(Derived, kept[build])

    @functools.cached_property
    def size_multiple(self) -> tuple[int, int]:
        """An image whose height and width are multiples of these divides evenly in every layer."""
        return _multiple(self.layers, 0), _multiple(self.layers, 1)

    @property
    def fewest_steps(self) -> int:
        """The shortest sequence that fills every layer's window."""
        return self.steps_for(1)

    def steps_for(self, outputs: int) -> int:
        """The fewest steps from which it gives that many rows of outputs."""
        return steps_for(self.layers, outputs)

    def steps_near(self, steps: int) -> int:
        """At least that many, and a number that its windows fit."""
        fewest = self.fewest_steps
        stride = self.steps_for(2) - fewest or fewest
        return fewest + stride * max(0, math.ceil((steps - fewest) / stride))

    @functools.cached_property
    def chain(self) -> tuple[Layer, ...]:
        """Its layers, with those that an input skip goes round in place of the skip."""
        return tuple(in_line(self.layers))

    @functools.cached_property
    def for_pixels(self) -> Self:
        """The same model, taking pixel/255."""
        if self.white == 1:
            return self
        mean, std = self.mean / self.white, self.std / self.white
        return dataclasses.replace(self, mean=mean, std=std, white=1.0)

    @property
    def input_name(self) -> str:
        """What a formula calls one of the numbers that it takes."""
        if self.takes.kind != "digit":
            return "value"
        return "pixel/255" if self.white == 1 else "pixel"

    @functools.cached_property
    def _sample_output(self) -> Shape:
        """The output's shape for the smallest input."""
        sides = (self.fewest_steps,) if len(self.takes.shape) == 2 else self.size_multiple
        smallest = zip(self.takes.shape, (*sides, 1), strict=True)
        return shape_after(self.layers, tuple(fixed or least for fixed, least in smallest))

    @property
    def inputs(self) -> int:
        """The features of a step, or the channels of a pixel."""
        return cast(int, self.takes.shape[-1])

    @property
    def outputs(self) -> int:
        """In all, at each step, or for each pixel."""
        return self._sample_output[-1]

    @functools.cached_property
    def output_activation(self) -> str:
        """That of the last layer that does more than move values about."""
        last = next((x for x in reversed(self.layers) if x.parameters or x.IS_PER_STEP), None)
        return str(getattr(last, "activation", "linear"))

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @functools.cached_property
    def recurrent_layers(self) -> tuple[Recurrent, ...]:
        """As `--layer` counts them: a bidirectional layer is two."""
        return tuple(layer for layer in walk(self.layers) if isinstance(layer, Recurrent))

    @functools.cached_property
    def reads_backward(self) -> tuple[bool, ...]:
        """For each of `recurrent_layers`, whether it starts from the input's end."""
        directions: list[bool] = []
        is_reversed, layers = False, walk(self.layers)
        for layer in layers:
            is_reversed = is_reversed != layer.REVERSES and not layer.STARTS_STEPS
            if isinstance(layer, Bidirectional):
                directions += is_reversed, not is_reversed
                next(layers), next(layers)  # its two children
            elif isinstance(layer, Recurrent):
                directions.append(is_reversed)
        return tuple(directions)

    @property
    def has_cell_state(self) -> bool:
        return any("c" in layer.STATES for layer in self.recurrent_layers)

    @property
    def lstms(self) -> tuple[LSTM, ...]:
        return tuple(layer for layer in walk(self.layers) if isinstance(layer, LSTM))

    @functools.cached_property
    def denses(self) -> tuple[Dense, ...]:
        return tuple(layer for layer in walk(self.layers) if isinstance(layer, Dense))

    @property
    def is_stack(self) -> bool:
        """Recurrent layers, the last step, then any Dense layers. It can run a step at a time."""
        recurrent = self.recurrent_layers
        read_outs = [x for x in self.layers if isinstance(x, LastStep)]
        in_order = (*recurrent, *read_outs, *self.denses)
        return bool(recurrent and read_outs) and self.layers == in_order

    @property
    def output_size(self) -> float:
        """What the outputs are finally multiplied by, and their rounding errors too; at least 1."""
        return float(np.abs(getattr(self.layers[-1], "scale", 1)).max(initial=1))

    @property
    def gives_every_step(self) -> bool:
        return len(self._sample_output) == 2

    @property
    def reads_digits(self) -> bool:
        is_one_answer = self.gives == "classes" and any(x.IS_READ_OUT for x in self.chain)
        return is_one_answer and self.labels[:10] == DIGITS

    def scale(self, values: Floats) -> Floats:
        return (values - np.float32(self.mean)) / np.float32(self.std)

    def check_batch_shape(self, shape: Shape) -> None:
        """The number of a sequence's steps is free, even where the model records one."""
        if len(self.takes.shape) == 2:
            wanted: tuple[int | str, ...] = "steps", self.inputs
        else:
            height, width, channels = self.takes.shape
            wanted = height or "height", width or "width", channels or "channels"
        fits = len(shape) == 1 + len(wanted) and all(
            length == want or (length and isinstance(want, str))
            for length, want in zip(shape[1:], wanted, strict=True)
        )
        if not fits:
            raise Error(f"the batch must be (N, {', '.join(map(str, wanted))}), not {shape}")
        down, across = self.size_multiple
        if self.takes.kind == "page" and (shape[1] % down or shape[2] % across):
            raise Error(
                f"a page's height must be a multiple of {down} and its width of {across}, "
                f"not {shape[1]} and {shape[2]}; pad it"
            )

    def check_finite(self, where: str, *arrays: Floats) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            raise Error(
                f"its values overflow float32 {where}; check the input's scale with `lstmcli info`",
                self.name,
            )

    def check_takes_sequences(self, command: str) -> None:
        """A digit's rows are a sequence too."""
        if len(self.takes.shape) != 2 or not self.recurrent_layers:
            raise Error(
                f"`{command}` needs a recurrent model of a digit's rows or of a sequence, and "
                f"this model takes {self.takes}; use another model",
                self.name,
            )

    def check_takes_images(self) -> None:
        if self.takes.kind != "digit":
            trace = ", or give `trace` a .csv or .npy sequence" * (self.takes.kind == "sequence")
            again = ", or import it with --takes digit" * (self.takes.shape[1:] == (SIDE,))
            raise Error(
                f"takes {self.takes}, and not one digit's {SIDE}×{SIDE} image; "
                f"use another model{trace}{again}",
                self.name,
            )

    def check_reads_numbers(self) -> None:
        if self.takes != Input.line(LINE_HEIGHT) or self.gives != "ctc":
            raise Error(
                f"takes {self.takes}, and does not read a line of writing as text; "
                "use `numbers`, or a model that was tuned from it",
                self.name,
            )

    def check_reads_digits(self) -> None:
        self.check_takes_images()
        if not self.reads_digits:
            raise Error(
                f"its {self.outputs} outputs are not the digits 0 to 9; "
                "use another model, or see its outputs with `trace`",
                self.name,
            )


def _multiple(layers: Sequence[Layer], axis: int) -> int:
    multiple = shrunk = grown = 1
    for layer in walk(layers):
        shrunk, grown = shrunk * layer.shrinks_by[axis], grown * layer.grows_by[axis]
        multiple = math.lcm(multiple, shrunk // math.gcd(shrunk, grown))
    return multiple


def check_size(weight_bytes: int) -> None:
    if weight_bytes > MAX_WEIGHT_BYTES:
        raise Error(
            f"holds {weight_bytes / 1e6:,.0f} MB of weights, past the limit of "
            f"{MAX_WEIGHT_BYTES // 10**6} MB; use a smaller model"
        )


def digit_labels(outputs: int) -> tuple[str, ...]:
    """The ten digits, then "not a digit" if there is an eleventh output; else nothing."""
    return {10: DIGITS, 11: (*DIGITS, "not a digit")}.get(outputs, ())


def stack(
    recurrent: Sequence[Recurrent], denses: Sequence[Dense], labels: Sequence[str] = (), **rest: Any
) -> Model:
    """Recurrent layers, then Dense layers on the last step, from a source that does not say what
    they are for. 28 inputs are taken to be a digit's rows, and labels to name classes."""
    if not recurrent:
        raise Error("the model has no LSTM layer")
    features = recurrent[0].inputs
    takes = Input.digit() if features == SIDE else Input.sequence(features)
    gives: OutputKind = "classes" if labels else "numbers"
    return Model((*recurrent, LastStep(), *denses), takes, gives, labels=tuple(labels), **rest)
