"""The C function for each kind of layer, in floats."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lstmcli.network.layers import LSTM, Bidirectional, Dense, LastStep, Layer
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps, MeanOfSteps
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sliding import Sliding
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.code import Code, Function, Numbers
from lstmcli.porting.exporters.c.text import literal, loop, plus

FLOATS = Numbers(
    "float",
    4,
    {
        "apply_tanh": ("apply_clamp",),
        "apply_sigmoid": ("apply_tanh",),
        "apply_hard_sigmoid_keras2": ("apply_clamp",),
        "apply_hard_sigmoid_keras3": ("apply_clamp",),
        "apply_relu": ("apply_clamp",),
        "update_lstm": ("activation", "add_product"),
        "update_gru_reset_after": ("activation", "add_product"),
        "update_gru_reset_before": ("activation", "add_product"),
    },
)
MERGES = {"sum": "{} + {}", "mul": "{} * {}", "ave": "({} + {}) / 2.0f"}


def scale_input(code: Code, model: Model) -> Function:
    mean, std = (literal(float(np.float32(number))) for number in (model.mean, model.std))
    body = loop("j", model.inputs, f"y[j] = (x[j] - {mean}) / {std};")
    return code.define(Function("scale_input", model.inputs), body)


def can_write(layer: Layer) -> bool:
    return type(layer) in _WRITERS or isinstance(layer, Bidirectional)


def define(code: Code, layer: Layer, shape: Shape) -> Function:
    """A layer that works on each step alone, or a recurrent one, gets a function for one step.
    Any other gets one for its whole input, of `shape`."""
    return _WRITERS[type(layer)](code, layer, shape)


def _lstm(code: Code, layer: LSTM, _: Shape) -> Function:
    name, units = code.name("layer"), layer.units
    weights = code.declare(name, layer.weights)
    activations = ", ".join(map(code.activation, layer.activations))
    body = [
        f"float z[4 * {units}];",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        f"add_product(z, 4 * {units}, x, {layer.inputs}, {weights}_kernel);",
        f"add_product(z, 4 * {units}, h, {units}, {weights}_recurrent_kernel);",
        f"{code.helper('update_lstm')}(z, c, h, {units}, {activations});",
    ]
    return code.define(Function(name, units, layer.STATES), body, stack=4 * 4 * units)


def _gru(code: Code, layer: GRU, _: Shape) -> Function:
    name, units = code.name("layer"), layer.units
    for_gates, for_candidate = np.hsplit(layer.recurrent_kernel, [2 * units])
    arrays = layer.weights | {"recurrent_kernel": for_gates, "candidate_kernel": for_candidate}
    weights = code.declare(name, arrays)
    update = code.helper(f"update_gru_reset_{'after' if layer.reset_after else 'before'}")
    body = [
        f"float sums[4 * {units}];",
        f"memcpy(sums, {weights}_bias, sizeof {weights}_bias);",
        f"add_product(sums, 3 * {units}, x, {layer.inputs}, {weights}_kernel);",
        f"add_product(sums, 2 * {units}, h, {units}, {weights}_recurrent_kernel);",
        f"{update}(sums, h, {units}, {weights}_candidate_kernel,",
        f"{' ' * len(update)} {weights}_recurrent_bias, "
        f"{', '.join(map(code.activation, layer.activations))});",
    ]
    return code.define(Function(name, units, layer.STATES), body, stack=4 * 4 * units)


def _activate(code: Code, name: str, values: str, count: int) -> list[str]:
    return [] if name == "linear" else [f"{code.activation(name)}({values}, {count});"]


def _dense(code: Code, layer: Dense, _: Shape) -> Function:
    name = code.name("dense")
    weights = code.declare(name, layer.weights)
    body = [
        f"memcpy(y, {weights}_bias, sizeof {weights}_bias);",
        f"{code.helper('add_product')}(y, {layer.units}, x, {layer.inputs}, {weights}_kernel);",
        *_activate(code, layer.activation, "y", layer.units),
    ]
    return code.define(Function(name, layer.units), body)


def _scale(code: Code, layer: Scale, shape: Shape) -> Function:
    name = code.name("scale")
    mean, scale, offset = (f"{code.declare(name, layer.weights)}_{x}[j]" for x in layer.WEIGHTS)
    body = loop("j", shape[-1], f"y[j] = (x[j] - {mean}) * {scale} + {offset};")
    return code.define(Function(name, shape[-1]), body)


def _activation(code: Code, layer: Activation, shape: Shape) -> Function:
    width = shape[-1]
    body = [f"memcpy(y, x, {width} * sizeof *y);", *_activate(code, layer.activation, "y", width)]
    return code.define(Function(code.name("activation"), width), body)


def _each_tap(layer: Sliding, steps: int, *inside: str) -> list[str]:
    """For window t, run `inside` with s as each step that it reads, and k as the tap."""
    before, after = layer.margins(steps)
    terms = (f"{layer.stride} * t", f"{layer.taps.step} * k")
    step = plus(" + ".join(term.removeprefix("1 * ") for term in terms), -before)
    skip = [f"if (s < 0 || s >= {steps})", "    continue; /* padding */"] * bool(before or after)
    return loop("k", len(layer.taps), f"const int s = {step};", *skip, *inside)


def _convolution(code: Code, layer: Conv1D, shape: Shape) -> Function:
    name, (steps, inputs), (windows, units) = code.name("conv"), shape, layer.output_shape(shape)
    weights, add = code.declare(name, layer.weights), code.helper("add_product")
    product = f"{add}(z, {units}, x + {inputs} * s, {inputs}, {weights}_kernel[k]);"
    body = loop(
        "t",
        windows,
        f"float *z = y + {units} * t;",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        *_each_tap(layer, steps, product),
        *_activate(code, layer.activation, "z", units),
    )
    return code.define(Function(name, units), body)


def _pool(code: Code, layer: MaxPool1D | AveragePool1D, shape: Shape) -> Function:
    (steps, width), (windows, _) = shape, layer.output_shape(shape)
    x = f"x[{width} * s + j]"
    if isinstance(layer, MaxPool1D):
        start, add, result = "largest = -HUGE_VALF", [f"largest = fmaxf(largest, {x});"], "largest"
    elif layer.counts_padding:
        start, add, result = "sum = 0.0f", [f"sum += {x};"], f"sum / {layer.window}.0f"
    else:
        start, add, result = "sum = 0.0f, n = 0.0f", [f"sum += {x};", "n++;"], "sum / n"
    one = f"float {start};", *_each_tap(layer, steps, *add), f"y[{width} * t + j] = {result};"
    body = loop("t", windows, *loop("j", width, *one))
    return code.define(Function(code.name("pool"), width), body)


def _reverse(code: Code, layer: Reverse, shape: Shape) -> Function:
    steps, width = shape
    copy = f"memcpy(y + {width} * t, x + {width} * ({steps - 1} - t), {width} * sizeof *y);"
    return code.define(Function(code.name("reverse"), width), loop("t", steps, copy))


def _last_values(code: Code, layer: LastStep | Flatten, shape: Shape) -> Function:
    [count] = layer.output_shape(shape)
    body = [f"memcpy(y, {plus('x', shape[0] * shape[1] - count)}, {count} * sizeof *y);"]
    return code.define(Function(code.name(layer.TYPE), count), body)


def _final_states(code: Code, layer: FinalStates, shape: Shape) -> Function:
    (steps, width), split = shape, layer.forward_units
    forward, backward = f"x[{plus('j', (steps - 1) * width)}]", f"x[j + {split}]"
    if layer.merge == "concat":
        body = loop("j", width, f"y[j] = j < {split} ? {forward} : x[j];")
    else:
        body = loop("j", split, f"y[j] = {MERGES[layer.merge].format(forward, backward)};")
    return code.define(Function(code.name(layer.TYPE), layer.output_shape(shape)[0]), body)


def pooling(layer: Layer, pooled: str, value: str, earlier: str) -> str:
    """The statement that takes one more value into a mean or a maximum of `earlier` values."""
    if isinstance(layer, MeanOfSteps):  # a sum would lose more digits as it grew
        return f"{pooled} += ({value} - {pooled}) / (float)({earlier} + 1);"
    return f"{pooled} = {earlier} ? fmaxf({pooled}, {value}) : {value};"


def _global_pool(code: Code, layer: MeanOfSteps | MaxOfSteps, shape: Shape) -> Function:
    steps, width = shape
    pool = loop("t", steps, *loop("j", width, pooling(layer, "y[j]", f"x[{width} * t + j]", "t")))
    body = [f"memset(y, 0, {width} * sizeof *y);", *pool]
    return code.define(Function(code.name(layer.TYPE), width), body)


_WRITERS: dict[type[Layer], Callable[[Code, Any, Shape], Function]] = {
    Activation: _activation,
    AveragePool1D: _pool,
    Conv1D: _convolution,
    Dense: _dense,
    FinalStates: _final_states,
    Flatten: _last_values,
    GRU: _gru,
    LastStep: _last_values,
    LSTM: _lstm,
    MaxOfSteps: _global_pool,
    MaxPool1D: _pool,
    MeanOfSteps: _global_pool,
    Reverse: _reverse,
    Scale: _scale,
}
