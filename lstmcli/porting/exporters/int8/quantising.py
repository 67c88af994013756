"""From a model of floats to integer layers, with ranges that are measured on calibration data."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import SOFTMAXES, Floats
from lstmcli.network.layers import LSTM, Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.exporters.int8 import integers
from lstmcli.porting.exporters.int8.integers import (
    BOUNDED,
    LARGEST,
    SUM_BITS,
    UNIT_BITS,
    Array,
    IntegerLayer,
    Integers,
    State,
)

PIXEL_SCALE = 1 / (255 * 128)  # so that x is a pixel of 0 to 255 times 128
_HEADROOM = 4  # how many times the largest value that calibration saw must still fit
_LARGEST_ROW = 65000  # a row's |weights| together, so that its sum fits in 32 bits
Ranges = dict[str, float]  # the largest size of each of a layer's values; its output is h


class Quantised(NamedTuple):
    layers: tuple[IntegerLayer, ...]
    input_scale: float
    output_scale: float
    state_scales: tuple[Ranges, ...]  # for each recurrent layer, those of h and c

    def to_integers(self, x: Floats) -> Integers:
        return np.rint(x / np.float64(self.input_scale)).clip(-LARGEST, LARGEST).astype(np.int64)

    def stream(self, x: Integers) -> Iterator[list[State]]:
        """For x (..., steps, inputs), every layer's values after each step."""
        states = [integers.zero_state(layer) for layer in self.layers]
        for row in np.moveaxis(x, -2, 0):
            for index, layer in enumerate(self.layers):
                states[index] = layer.step(row, states[index])
                row = states[index]["h"]
            yield list(states)


def obstacles(model: Model) -> list[str]:
    """What keeps a model from running in integers."""
    found = []
    for layer in _chain(model):
        if type(layer) not in _QUANTISERS:
            found.append(f"a {layer.TYPE} layer")
        elif isinstance(layer, Recurrent) and layer.activations[0] not in BOUNDED:
            found.append(f"gates of {layer.activations[0]}")
        elif getattr(layer, "activation", None) in SOFTMAXES:
            found.append("a softmax before its end")
    return list(dict.fromkeys(found))


def _chain(model: Model) -> list[Any]:
    """The layers that each step goes through, from the scaling on, without a final softmax."""
    layers: list[Any] = [layer for layer in model.layers if not isinstance(layer, LastStep)]
    if getattr(layers[-1], "activation", None) in SOFTMAXES:
        layers[-1] = replace(layers[-1], activation="linear")
    if (model.mean, model.std) != (0, 1) or isinstance(layers[0], Activation):
        ones = np.ones(model.inputs)
        layers.insert(0, Scale(model.mean * ones, ones / model.std, 0 * ones))
    return layers


def stream_floats(model: Model, batch: Floats) -> Iterator[list[dict[str, Floats]]]:
    """What `Quantised.stream` stands for."""
    layers = _chain(model)
    states = [layer.zero_state() if isinstance(layer, Recurrent) else {} for layer in layers]
    for x in np.moveaxis(batch, -2, 0):
        for index, layer in enumerate(layers):
            is_recurrent = isinstance(layer, Recurrent)
            states[index] = layer.step(x, states[index]) if is_recurrent else {"h": layer.apply(x)}
            x = states[index]["h"]
        yield list(states)


def check(model: Model) -> None:
    if found := obstacles(model):
        raise Error(
            "--int8 takes forward LSTM and GRU layers, Dense layers and scaling, and this model "
            f"has {' and '.join(found)}; export it without --int8",
            model.name,
        )


def quantise(model: Model, batch: Floats, readings: Floats | None = None) -> Quantised:
    """`batch` is (samples, steps, inputs), as `forward` takes it. `readings` are all the rows that
    it was chosen from."""
    check(model)
    layers = _chain(model)
    ranges: list[Ranges] = [{} for _ in layers]
    with np.errstate(all="ignore"):
        for states in stream_floats(model, batch):
            model.check_finite("on the calibration data", *(state["h"] for state in states))
            for largest, state in zip(ranges, states, strict=True):
                largest |= {n: max(largest.get(n, 0), np.abs(x).max()) for n, x in state.items()}
    input_scale = _input_scale(model, batch if readings is None else readings)
    made, scales, width = [], [{"h": input_scale}], model.inputs
    for layer, largest in zip(layers, ranges, strict=True):
        integer_layer, bits = _QUANTISERS[type(layer)](layer, scales[-1]["h"], largest, width)
        made.append(integer_layer)
        scales.append({name: 2.0**-count for name, count in bits.items()})
        width = getattr(layer, "units", width)
    recurrent = (s for s, x in zip(scales[1:], layers, strict=True) if isinstance(x, Recurrent))
    return Quantised(tuple(made), input_scale, scales[-1]["h"], tuple(recurrent))


def _input_scale(model: Model, readings: Floats) -> float:
    """A feature may go past its range by half of that range on either side. Room in proportion to
    its size would be wasted on one that is large and steady, such as an air pressure."""
    rows = readings.reshape(-1, model.inputs)
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    if model.takes.kind == "digit" and low.min() >= 0 and high.max() <= 1:
        return PIXEL_SCALE
    reach = np.maximum(-low, high) + (high - low) / 2
    return 2.0 ** -_bits(reach.max(), headroom=1)


def _bits(largest: float, headroom: float = _HEADROOM) -> int:
    """The most fraction bits with which that value fits in 16."""
    return math.floor(math.log2(LARGEST / (headroom * (float(largest) or 1))))


def _formats(activation: str, largest: float) -> tuple[int, int]:
    """The fraction bits of what an activation takes, and of what it gives."""
    return (SUM_BITS, UNIT_BITS) if activation in BOUNDED else (_bits(largest),) * 2


def _matrix(kernel: Floats, input_scale: float, sum_bits: Array | int) -> integers.Matrix:
    """Each column of `kernel` is rounded on a scale of its own."""
    sizes = np.abs(kernel)
    steps = np.maximum(sizes.max(axis=0) / 127, sizes.sum(axis=0) / _LARGEST_ROW).astype(float)
    while True:
        weights = np.rint(kernel / np.where(steps > 0, steps, 1))
        if not (is_over := np.abs(weights).sum(axis=0) > _LARGEST_ROW).any():
            break
        steps[is_over] *= 1.1
    fractions, exponents = np.frexp(steps * input_scale * 2.0**sum_bits)  # from 0.5 to 1
    bits = np.where(steps > 0, -1 - exponents, 1)
    multipliers = np.rint(fractions * 32768).clip(max=LARGEST) * (bits <= 30)
    scales = np.column_stack([multipliers, bits.clip(-28, 30)])
    return integers.Matrix(np.ascontiguousarray(weights.T, np.int8), scales.astype(np.int16))


def _bias(bias: Floats, sum_bits: Array | int) -> Array:
    limit = integers.LARGEST_TERM
    return np.asarray(np.rint(bias.astype(float) * 2.0**sum_bits).clip(-limit, limit), np.int32)


Made = tuple[IntegerLayer, dict[str, int]]  # with the fraction bits of its h, and of any c


def _dense(layer: Dense, scale: float, largest: Ranges, _: int) -> Made:
    sums, h = _formats(layer.activation, largest["h"])
    kernel, bias = _matrix(layer.kernel, scale, sums), _bias(layer.bias, sums)
    return integers.Dense(kernel, bias, layer.activation), {"h": h}


def _scale(layer: Scale, scale: float, largest: Ranges, _: int) -> Made:
    h, gain = _bits(largest["h"]), layer.scale.astype(float)
    factors, offsets = gain * scale * 2.0**h, (layer.offset - layer.mean * gain) * 2.0**h
    room = (30 - math.frexp(np.abs(factors).max())[1], 60 - math.frexp(np.abs(offsets).max())[1])
    if (bits := min(*room, 40)) < 1:
        raise Error("its scaling does not fit in 16 bits; calibrate on readings that vary")
    multipliers, offsets = np.rint(factors * 2.0**bits), np.rint((offsets + 0.5) * 2.0**bits)
    return integers.Scale(multipliers.astype(np.int32), offsets.astype(np.int64), bits), {"h": h}


def _activation(layer: Activation, scale: float, _: Ranges, width: int) -> Made:
    bits = -round(math.log2(scale))
    sums, h = (SUM_BITS, UNIT_BITS) if layer.activation in BOUNDED else (bits, bits)
    return integers.Activation(width, min(max(bits - sums, -28), 30), layer.activation), {"h": h}


def _lstm(layer: LSTM, scale: float, largest: Ranges, _: int) -> Made:
    g_sums, g = _formats(layer.candidate_activation, largest["g"])
    c = min(max(_bits(largest["c"]), g - UNIT_BITS), g)
    c_sums, h = (SUM_BITS, UNIT_BITS) if layer.cell_activation in BOUNDED else (c, c)
    sums = np.repeat([SUM_BITS, SUM_BITS, g_sums, SUM_BITS], layer.units)
    kernels = _matrix(layer.kernel, scale, sums), _matrix(layer.recurrent_kernel, 2.0**-h, sums)
    shifts = UNIT_BITS + g - c, min(max(c - c_sums, -28), 30)
    made = integers.LSTM(*kernels, _bias(layer.bias, sums), layer.activations, *shifts)
    return made, {"h": h, "c": c}


def _gru(layer: GRU, scale: float, largest: Ranges, _: int) -> Made:
    n_sums, h = _formats(layer.candidate_activation, largest["n"])
    sums = np.repeat([SUM_BITS, SUM_BITS, n_sums], layer.units)
    for_gates, for_candidate = np.hsplit(layer.recurrent_kernel, [2 * layer.units])
    made = integers.GRU(
        _matrix(layer.kernel, scale, sums),
        _matrix(for_gates, 2.0**-h, SUM_BITS),
        _matrix(for_candidate, 2.0**-h, n_sums),
        _bias(layer.bias, sums),
        _bias(layer.recurrent_bias, n_sums),
        layer.activations,
        layer.reset_after,
    )
    return made, {"h": h}


# Each takes the layer, its input's scale, its own ranges, and its input's width.
_QUANTISERS: dict[type[Layer], Callable[[Any, float, Ranges, int], Made]] = {
    Activation: _activation,
    Dense: _dense,
    GRU: _gru,
    LSTM: _lstm,
    Scale: _scale,
}
