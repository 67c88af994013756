"""The C function for each kind of layer, in floats."""

import numpy as np

from lstmcli.network.layers import LSTM, Dense, Layer
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.global_pool import MeanOfSteps
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.pool1d import AveragePool1D
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import moving_layers
from lstmcli.porting.exporters.c.code import Code, Function, Lines, Numbers
from lstmcli.porting.exporters.c.text import literal, loop


def scale_input(code: Code, model: Model) -> Function:
    mean, std = (literal(float(np.float32(number))) for number in (model.mean, model.std))
    body = loop("j", model.inputs, f"y[j] = (x[j] - {mean}) / {std};")
    return code.define(Function("scale_input", model.inputs), body)


def _lstm(code: Code, layer: LSTM, _: Shape) -> Lines:
    weights, units = code.declare(layer.weights), layer.units
    activations = ", ".join(map(code.activation, layer.activations))
    return [
        f"{code.local('float', 'z', 4, units)};",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        f"add_product(z, 4 * {units}, x, {layer.inputs}, {weights}_kernel);",
        f"add_product(z, 4 * {units}, h, {units}, {weights}_recurrent_kernel);",
        f"{code.helper('update_lstm')}(z, c, h, {units}, {activations});",
    ]


def _gru(code: Code, layer: GRU, _: Shape) -> Lines:
    for_gates, for_candidate = np.hsplit(layer.recurrent_kernel, [2 * layer.units])
    arrays = layer.weights | {"recurrent_kernel": for_gates, "candidate_kernel": for_candidate}
    weights, units = code.declare(arrays), layer.units
    update = code.helper(f"update_gru_reset_{'after' if layer.reset_after else 'before'}")
    return [
        f"{code.local('float', 'sums', 4, units)};",
        f"memcpy(sums, {weights}_bias, sizeof {weights}_bias);",
        f"add_product(sums, 3 * {units}, x, {layer.inputs}, {weights}_kernel);",
        f"add_product(sums, 2 * {units}, h, {units}, {weights}_recurrent_kernel);",
        f"{update}(sums, h, {units}, {weights}_candidate_kernel,",
        f"{' ' * len(update)} {weights}_recurrent_bias, "
        f"{', '.join(map(code.activation, layer.activations))});",
    ]


def _activate(code: Code, name: str, values: str, count: int) -> Lines:
    return [] if name == "linear" else [f"{code.activation(name)}({values}, {count});"]


def _dense(code: Code, layer: Dense, _: Shape) -> Lines:
    weights = code.declare(layer.weights)
    return [
        f"memcpy(y, {weights}_bias, sizeof {weights}_bias);",
        f"{code.helper('add_product')}(y, {layer.units}, x, {layer.inputs}, {weights}_kernel);",
        *_activate(code, layer.activation, "y", layer.units),
    ]


def _scale(code: Code, layer: Scale, shape: Shape) -> Lines:
    mean, scale, offset = (f"{code.declare(layer.weights)}_{x}[j]" for x in layer.WEIGHTS)
    return loop("j", shape[-1], f"y[j] = (x[j] - {mean}) * {scale} + {offset};")


def _activation(code: Code, layer: Activation, shape: Shape) -> Lines:
    width = shape[-1]
    return [f"memcpy(y, x, {width} * sizeof *y);", *_activate(code, layer.activation, "y", width)]


def _input_skip(code: Code, layer: InputSkip, shape: Shape) -> Lines:
    width, place = layer.output_shape(shape)[-1], "j" if layer.feature is None else layer.feature
    return loop("j", width, f"y[j] = x[j] + skipped[{place}];")


def _convolution(code: Code, layer: Conv1D, shape: Shape) -> Lines:
    (steps, inputs), (windows, units) = shape, layer.output_shape(shape)
    weights, add = code.declare(layer.weights), code.helper("add_product")
    product = f"{add}(z, {units}, x + {inputs} * s, {inputs}, {weights}_kernel[k]);"
    return loop(
        "t",
        windows,
        f"float *z = y + {units} * t;",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        *moving_layers.each_tap(layer, steps, product),
        *_activate(code, layer.activation, "z", units),
    )


def _average_pool(code: Code, layer: AveragePool1D, shape: Shape) -> Lines:
    start = f"float sum = 0.0f, n = {layer.window * layer.counts_padding}.0f;"
    add = ["sum += {x};", *["n++;"] * (not layer.counts_padding)]
    return moving_layers.pool(layer, shape, start, add, "sum / n")


def pooling(layer: Layer, pooled: str, value: str, earlier: str) -> str:
    """The statement that takes one more value into a mean or a maximum of `earlier` values."""
    if isinstance(layer, MeanOfSteps):  # a sum would lose more digits as it grew
        return f"{pooled} += ({value} - {pooled}) / (float)({earlier} + 1);"
    return f"{pooled} = {earlier} ? fmaxf({pooled}, {value}) : {value};"


def _mean_of_steps(code: Code, layer: MeanOfSteps, shape: Shape) -> Lines:
    steps, width = shape
    pool = loop("t", steps, *loop("j", width, pooling(layer, "y[j]", f"x[{width} * t + j]", "t")))
    return [f"memset(y, 0, {width} * sizeof *y);", *pool]


FLOATS = Numbers(
    type="float",
    cell_type="float",
    lowest="-INFINITY",
    calls={
        "apply_tanh": ("apply_clamp",),
        "apply_sigmoid": ("apply_tanh",),
        "apply_hard_sigmoid_keras2": ("apply_clamp",),
        "apply_hard_sigmoid_keras3": ("apply_clamp",),
    },
    tables={},
    writers={
        **moving_layers.WRITERS,
        Activation: _activation,
        AveragePool1D: _average_pool,
        Conv1D: _convolution,
        Dense: _dense,
        GRU: _gru,
        InputSkip: _input_skip,
        LSTM: _lstm,
        MeanOfSteps: _mean_of_steps,
        Scale: _scale,
    },
)
