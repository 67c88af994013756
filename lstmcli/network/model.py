"""What a model is. Every one is checked as it is made, wherever its numbers came from."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, Floats

SIDE = 28  # of the square that a digit is fitted into
GATES = "ifgo"  # the order of the four blocks of columns in an LSTM layer's weights
DIGITS = tuple("0123456789")
OTHER = 10  # the label, and the output, for what is not a digit
MAX_WEIGHT_BYTES = 256_000_000


def check_size(weight_bytes: int) -> None:
    if weight_bytes > MAX_WEIGHT_BYTES:
        raise Error(
            f"holds {weight_bytes / 1e6:,.0f} MB of weights, past the limit of "
            f"{MAX_WEIGHT_BYTES // 10**6} MB; use a smaller model"
        )


def _adopt(layer: object, name: str, shape: tuple[int | None, ...]) -> None:
    """Check one of a layer's arrays (None stands for any length) and store it as float32."""
    given = np.asarray(getattr(layer, name))
    fits = given.ndim == len(shape) and all(
        length > 0 and wanted in (None, length)
        for length, wanted in zip(given.shape, shape, strict=True)
    )
    if not fits:
        wanted = " × ".join(str(length or "any") for length in shape)
        raise Error(f"a layer's {name} has the shape {given.shape}, where {wanted} fits")
    if given.dtype.kind not in "fiu" or not (np.abs(given) <= np.finfo(np.float32).max).all():
        raise Error(f"a layer's {name} holds values that are not finite numbers")
    object.__setattr__(layer, name, np.ascontiguousarray(given, np.float32))


def _check_activation(name: str) -> None:
    if name not in ACTIVATIONS:
        raise Error(f"the activation {name!r} is not one of {', '.join(ACTIVATIONS)}")


@dataclass(frozen=True, eq=False)
class LSTM:
    kernel: Floats  # (inputs, 4 * units)
    recurrent_kernel: Floats  # (units, 4 * units)
    bias: Floats  # (4 * units,)
    gate_activation: str = "sigmoid"  # for i, f and o
    candidate_activation: str = "tanh"  # for g
    cell_activation: str = "tanh"  # for c, on its way to h

    def __post_init__(self) -> None:
        _adopt(self, "recurrent_kernel", (None, None))
        _adopt(self, "recurrent_kernel", (self.units, 4 * self.units))
        _adopt(self, "kernel", (None, 4 * self.units))
        _adopt(self, "bias", (4 * self.units,))
        for name in self.activations:
            _check_activation(name)
        if "softmax" in self.activations:
            raise Error("softmax inside an LSTM layer is not supported")

    @property
    def inputs(self) -> int:
        return len(self.kernel)

    @property
    def units(self) -> int:
        return len(self.recurrent_kernel)

    @property
    def activations(self) -> tuple[str, str, str]:
        return self.gate_activation, self.candidate_activation, self.cell_activation

    @property
    def is_standard(self) -> bool:
        return self.activations == ("sigmoid", "tanh", "tanh")

    @property
    def parameters(self) -> int:
        return self.kernel.size + self.recurrent_kernel.size + self.bias.size


@dataclass(frozen=True, eq=False)
class Dense:
    kernel: Floats  # (inputs, units)
    bias: Floats  # (units,)
    activation: str = "linear"

    def __post_init__(self) -> None:
        _adopt(self, "kernel", (None, None))
        _adopt(self, "bias", (self.units,))
        _check_activation(self.activation)

    @property
    def inputs(self) -> int:
        return len(self.kernel)

    @property
    def units(self) -> int:
        return int(self.kernel.shape[1])

    @property
    def parameters(self) -> int:
        return self.kernel.size + self.bias.size


@dataclass(frozen=True, eq=False)
class Model:
    """Stacked LSTM layers, then Dense layers on the last step's h."""

    lstms: tuple[LSTM, ...]
    denses: tuple[Dense, ...]
    mean: float = 0.0  # the first layer is fed (pixel/255 - mean) / std
    std: float = 1.0
    labels: tuple[str, ...] = ()  # what each output means; empty when that is not known
    temperature: float | None = None  # divides the logits; None when not calibrated
    min_confidence: float = 0.9  # below this a reading is unsure
    provenance: dict[str, Any] = field(default_factory=dict)
    name: str = "the model"  # for messages; not stored in the file

    def __post_init__(self) -> None:
        if not self.lstms:
            raise Error("the model has no LSTM layer")
        for before, after in zip(self.layers, self.layers[1:], strict=False):
            if before.units != after.inputs:
                raise Error(f"a layer of {before.units} units feeds one of {after.inputs} inputs")
        check_size(4 * self.parameters)
        if not (abs(self.mean) < 1e30 and 1e-30 < abs(self.std) < 1e30):
            raise Error("the input's mean and std must be finite, and std not 0")
        if self.labels and len(self.labels) != self.outputs:
            raise Error(f"{len(self.labels)} labels do not fit {self.outputs} outputs")
        if self.temperature is not None and not 0 < self.temperature < math.inf:
            raise Error("the temperature must be above 0")
        if not 0 <= self.min_confidence <= 1:
            raise Error("the confidence threshold must be from 0 to 1")

    @property
    def layers(self) -> tuple[LSTM | Dense, ...]:
        return *self.lstms, *self.denses

    @property
    def inputs(self) -> int:
        return self.lstms[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].units

    @property
    def output_activation(self) -> str:
        return self.denses[-1].activation if self.denses else "linear"

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def reads_digits(self) -> bool:
        return self.labels[:10] == DIGITS

    def scale(self, values: Floats) -> Floats:
        return (values - np.float32(self.mean)) / np.float32(self.std)

    def check_takes_images(self) -> None:
        if self.inputs != SIDE:
            raise Error(
                f"takes {self.inputs} values a step, and an image's rows have {SIDE}; "
                "use another model, or give `trace` a .csv or .npy sequence",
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


def digit_labels(outputs: int) -> tuple[str, ...]:
    """The ten digits, then "not a digit" if there is an eleventh output; else nothing."""
    return {10: DIGITS, 11: (*DIGITS, "not a digit")}.get(outputs, ())
