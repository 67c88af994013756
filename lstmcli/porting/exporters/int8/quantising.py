"""From a model of floats to one of integers, with ranges that are measured on calibration data."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from lstmcli.engine.streaming import can_run_by_step
from lstmcli.errors import Error
from lstmcli.network.activations import SOFTMAXES, Floats
from lstmcli.network.layers import LSTM, Bidirectional, Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import substitute, walk
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Model
from lstmcli.porting.exporters.int8 import integers
from lstmcli.porting.exporters.int8.arithmetic import (
    BOUNDED,
    LARGEST_TERM,
    SUM_BITS,
    UNIT_BITS,
    Array,
)
from lstmcli.porting.exporters.int8.formats import HEADROOM, Format, bits_for, fraction_bits
from lstmcli.porting.exporters.int8.rounding import rounded

_MOST_ROWS = 20_000  # from which a kernel's rounding is chosen
_LARGEST_FACTOR = 2**17  # past which one step of its input saturates a value anyway


class Part(NamedTuple):
    """What stands for one layer of floats."""

    layers: tuple[Layer, ...]
    takes: Format
    gives: Format


class Quantised(NamedTuple):
    floats: Model  # what it stands for: the scaling is a layer, and a final softmax is left out
    integers: Model
    takes: Format
    input_range: Array  # (2, inputs): the lowest and the highest integers of the calibration
    output_scale: float
    state_scales: tuple[dict[str, float], ...]  # for each recurrent layer, those of h and c
    parts: dict[Layer, Part]


class _Signal(NamedTuple):
    """What reaches a layer: the float model's values on the calibration data, and their format."""

    x: Floats
    format: Format


@dataclass
class _Work:
    model: Model
    damping: float | None
    state_scales: list[dict[str, float]] = field(default_factory=list)
    parts: dict[Layer, Part] = field(default_factory=dict)

    def chain(self, layers: Iterable[Layer], signal: _Signal) -> tuple[list[Layer], _Signal]:
        made: list[Layer] = []
        for layer in layers:
            takes = signal.format
            own, signal = _QUANTISERS[layer.TYPE](self, layer, signal)
            if layer.parameters and not isinstance(layer, InputSkip | SubWindows):
                self.parts[layer] = Part(tuple(own), takes, signal.format)
            made += own
        return made, signal

    def checked(self, y: Floats) -> Floats:
        self.model.check_finite("on the calibration data", y)
        return y

    def product(self, kernel: Floats, fed: _Signal, bits: Array | int) -> tuple[Array, Array]:
        """The weights and scales of a kernel, without what its input's centres add."""
        rows = fed.x.reshape(-1, len(kernel))
        x = fed.format.to_integers(rows[:: -(-len(rows) // _MOST_ROWS)])
        scale, _ = fed.format.by_feature(len(kernel))
        return rounded(kernel * scale[:, None], x, bits, self.damping)


Made = tuple[Sequence[Layer], _Signal]


def _in_floats(model: Model) -> Model:
    layers = model.layers
    last = next(layer for layer in reversed(layers) if not isinstance(layer, LastStep))
    if isinstance(last, Dense | Conv1D | Activation) and last.activation in SOFTMAXES:
        layers = substitute(layers, {last: replace(last, activation="linear")})
    if (model.mean, model.std) != (0, 1):
        ones = np.ones(model.inputs)
        layers = Scale(model.mean * ones, ones / model.std, 0 * ones), *layers
    return replace(model, layers=layers, mean=0.0, std=1.0)


def check(model: Model) -> None:
    found = []
    for layer in walk(_in_floats(model).layers):
        if layer.TYPE not in _QUANTISERS:
            found.append(f"a {layer.TYPE} layer")
        elif isinstance(layer, Recurrent) and layer.activations[0] not in BOUNDED:
            found.append(f"gates of {layer.activations[0]}")
        elif getattr(layer, "activation", None) in SOFTMAXES:
            found.append("a softmax before its end")
        elif (merge := getattr(layer, "merge", "concat")) != "concat":
            found.append(f"two directions that are merged by {merge}")
    if found:
        raise Error(
            f"--int8 cannot take {' or '.join(dict.fromkeys(found))}; export it without --int8",
            model.name,
        )


@np.errstate(all="ignore")  # an overflow is reported
def quantise(model: Model, batch: Floats, takes: Format, damping: float | None) -> Quantised:
    """`batch` is (samples, steps, inputs), as `forward` takes it. `damping` is that of
    `rounding.rounded`."""
    check(model)
    work = _Work(floats := _in_floats(model), damping)
    layers, (_, gives) = work.chain(floats.layers, _Signal(batch, takes))
    made = replace(floats, layers=tuple(layers))
    ends = takes.to_integers(np.stack([batch.min(axis=(0, 1)), batch.max(axis=(0, 1))])).astype(int)
    scales = float(gives.scale), tuple(work.state_scales)
    return Quantised(floats, made, takes, ends, *scales, work.parts)


def _bits_around(activation: str, unbounded: int) -> tuple[int, int]:
    """The fraction bits of what an activation takes, and of what it gives."""
    return (SUM_BITS, UNIT_BITS) if activation in BOUNDED else (unbounded, unbounded)


def _bias(bias: Floats, bits: Array | int) -> Array:
    whole = np.rint(bias.astype(float) * 2.0**bits)
    return np.asarray(whole.clip(-LARGEST_TERM, LARGEST_TERM), np.int32)


def _centred_bias(layer: Dense | Recurrent, fed: Format, bits: Array | int) -> Array:
    _, centre = fed.by_feature(layer.inputs)
    return _bias(layer.bias + centre @ layer.kernel, bits)


def _shift_between(bits: int, wanted: int) -> int:
    return min(max(bits - wanted, -28), 30)


def _dense(work: _Work, layer: Dense, fed: _Signal) -> Made:
    y = work.checked(layer.apply(fed.x))
    sums, bits = _bits_around(layer.activation, bits_for(y))
    kernel, bias = work.product(layer.kernel, fed, sums), _centred_bias(layer, fed.format, sums)
    return [integers.Dense(*kernel, bias, layer.activation)], _Signal(y, Format.of_bits(bits))


def _convolution(work: _Work, layer: Conv1D, fed: _Signal) -> Made:
    dense = Dense(layer.kernel.reshape(-1, layer.units), layer.bias, layer.activation)
    [made], given = _dense(work, dense, fed._replace(x=layer.windows(fed.x)))
    assert isinstance(made, integers.Dense)
    window = len(layer.kernel), layer.stride, layer.dilation, layer.padding
    return [integers.Conv1D(made, *window)], given


def _in_fixed_point(factors: Array, offsets: Array) -> tuple[Array, Array, int]:
    """For (x * multipliers + offsets) >> bits, in 64 bits."""
    factors = factors.clip(-_LARGEST_FACTOR, _LARGEST_FACTOR)
    room = (30 - math.frexp(np.abs(factors).max())[1], 60 - math.frexp(np.abs(offsets).max())[1])
    if (bits := min(*room, 40)) < 1:
        raise Error("its scaling does not fit in 16 bits; calibrate on readings that vary")
    multipliers, offsets = np.rint(factors * 2.0**bits), np.rint((offsets + 0.5) * 2.0**bits)
    return multipliers.astype(np.int32), offsets.astype(np.int64), bits


def _scale(work: _Work, layer: Scale, fed: _Signal) -> Made:
    y = work.checked(layer.apply(fed.x))
    gives, (scale, centre) = Format.of_bits(bits_for(y)), fed.format.by_feature(len(layer.mean))
    numbers = _in_fixed_point(layer.scale * scale / gives.scale, layer.apply(centre) / gives.scale)
    return [integers.Scale(*numbers)], _Signal(y, gives)


def _input_skip(work: _Work, layer: InputSkip, fed: _Signal) -> Made:
    layers, inner = work.chain(layer.layers, fed)
    skipped = fed.x if fed.x.ndim == inner.x.ndim else fed.x[..., -1, :]
    y = layer.add(inner.x, skipped[..., layer.features])
    gives, width = Format.of_bits(bits_for(y)), y.shape[-1]
    own = inner.format.by_feature(width)
    added = [np.resize(x[layer.features], width) for x in fed.format.by_feature(fed.x.shape[-1])]
    factors, offsets = np.stack([own[0], added[0]]), own[1] + added[1]
    (first, second), offsets, bits = _in_fixed_point(factors / gives.scale, offsets / gives.scale)
    numbers: Any = {"multipliers": first, "skipped_multipliers": second, "offsets": offsets}
    made = integers.InputSkip(tuple(layers), layer.feature, bits=bits, **numbers)
    return [made], _Signal(y, gives)


def _activation(work: _Work, layer: Activation, fed: _Signal) -> Made:
    before: Sequence[Layer] = []
    if not fed.format.is_shared or math.frexp(float(fed.format.scale))[0] != 0.5:
        zeros = np.zeros(fed.x.shape[-1])  # the model's own input, which no shift can scale
        before, fed = _scale(work, Scale(zeros, zeros + 1, zeros), fed)
    bits = -round(math.log2(fed.format.scale))
    sums, gives = _bits_around(layer.activation, bits)
    made = integers.Activation(_shift_between(bits, sums), layer.activation)
    return [*before, made], _Signal(layer.apply(fed.x), Format.of_bits(gives))


def _run(work: _Work, layer: Recurrent, x: Floats) -> tuple[Floats, dict[str, int]]:
    """Its h, and the fraction bits that each of its values needs if that is not bounded."""
    h, now = np.empty((*x.shape[:-1], layer.units), np.float32), layer.zero_state()
    largest = dict.fromkeys(layer.MEANINGS, 0.0)
    for step in range(x.shape[-2]):
        now = layer.step(x[..., step, :], now)
        h[..., step, :] = now["h"]
        largest = {name: max(size, np.abs(now[name]).max()) for name, size in largest.items()}
    work.checked(h)
    return h, {name: fraction_bits(HEADROOM * size) for name, size in largest.items()}


def _lstm(work: _Work, layer: LSTM, fed: _Signal) -> Made:
    h, bits = _run(work, layer, fed.x)
    g_sums, g = _bits_around(layer.candidate_activation, bits["g"])
    c_sums, h_bits = _bits_around(layer.cell_activation, bits["c"])
    sums = np.repeat([SUM_BITS, SUM_BITS, g_sums, SUM_BITS], layer.units)
    gives = _Signal(h, Format.of_bits(h_bits))
    made = integers.LSTM(
        *work.product(layer.kernel, fed, sums),
        *work.product(layer.recurrent_kernel, gives, sums),
        _centred_bias(layer, fed.format, sums),
        layer.activations,
        _shift_between(g, c_sums),
    )
    work.state_scales.append({"h": 2.0**-h_bits, "c": 2.0**-g})
    return [made], gives


def _gru(work: _Work, layer: GRU, fed: _Signal) -> Made:
    h, bits = _run(work, layer, fed.x)
    n_sums, h_bits = _bits_around(layer.candidate_activation, bits["n"])
    sums = np.repeat([SUM_BITS, SUM_BITS, n_sums], layer.units)
    for_gates, for_candidate = np.hsplit(layer.recurrent_kernel, [2 * layer.units])
    gives = _Signal(h, Format.of_bits(h_bits))
    made = integers.GRU(
        *work.product(layer.kernel, fed, sums),
        *work.product(for_gates, gives, SUM_BITS),
        _centred_bias(layer, fed.format, sums),
        layer.activations,
        *work.product(for_candidate, gives, n_sums),
        _bias(layer.recurrent_bias, n_sums),
        layer.reset_after,
    )
    work.state_scales.append({"h": 2.0**-h_bits})
    return [made], gives


def _bidirectional(work: _Work, layer: Bidirectional, fed: _Signal) -> Made:
    [forward], first = _QUANTISERS[layer.forward.TYPE](work, layer.forward, fed)
    turned = fed._replace(x=fed.x[..., ::-1, :])
    [backward], second = _QUANTISERS[layer.backward.TYPE](work, layer.backward, turned)
    if first.format != second.format:
        raise Error("--int8 cannot take two directions of different ranges; leave it out")
    assert isinstance(forward, Recurrent)
    assert isinstance(backward, Recurrent)
    y = np.concatenate([first.x, second.x[..., ::-1, :]], axis=-1)
    return [Bidirectional(forward, backward)], first._replace(x=y)


def _sub_windows(work: _Work, layer: SubWindows, fed: _Signal) -> Made:
    layers, given = work.chain(layer.layers, fed._replace(x=layer.cut(fed.x)))
    return [SubWindows(tuple(layers), layer.window)], given


def _as_it_is(work: _Work, layer: Layer, fed: _Signal) -> Made:
    return [layer], fed._replace(x=layer.apply(fed.x))


def _last_step(work: _Work, layer: LastStep, fed: _Signal) -> Made:
    """Where the C gives its outputs after any step, every step counts towards their ranges."""
    return ([layer], fed) if can_run_by_step(work.model) else _as_it_is(work, layer, fed)


def _mean(work: _Work, layer: Layer, fed: _Signal) -> Made:
    """Of a window, or of all the steps."""
    kind = integers.MeanOfSteps if layer.IS_READ_OUT else integers.AveragePool1D
    return [kind(**layer.settings)], fed._replace(x=layer.apply(fed.x))


_ONLY_MOVE = "final_states", "flatten", "max_of_steps", "max_pool1d", "repeat", "reverse"
_QUANTISERS: dict[str, Callable[[_Work, Any, _Signal], Made]] = {
    "activation": _activation,
    "average_pool1d": _mean,
    "bidirectional": _bidirectional,
    "conv1d": _convolution,
    "dense": _dense,
    "gru": _gru,
    "input_skip": _input_skip,
    "last_step": _last_step,
    "lstm": _lstm,
    "mean_of_steps": _mean,
    "scale": _scale,
    "sub_windows": _sub_windows,
    **dict.fromkeys(_ONLY_MOVE, _as_it_is),
}
