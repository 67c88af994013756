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
from lstmcli.porting.exporters.c.code import Code, Function, Numbers
from lstmcli.porting.exporters.c.text import literal, loop


def scale_input(code: Code, model: Model) -> Function:
    mean, std = (literal(float(np.float32(number))) for number in (model.mean, model.std))
    body = loop("j", model.inputs, f"y[j] = (x[j] - {mean}) / {std};")
    return code.define(Function("scale_input", model.inputs), body)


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


def _input_skip(code: Code, layer: InputSkip, shape: Shape) -> Function:
    width, place = layer.output_shape(shape)[-1], "j" if layer.feature is None else layer.feature
    body = loop("j", width, f"y[j] = x[j] + skipped[{place}];")
    return code.define(Function(code.name("skip"), width, skips=True), body)


def _convolution(code: Code, layer: Conv1D, shape: Shape) -> Function:
    name, (steps, inputs), (windows, units) = code.name("conv"), shape, layer.output_shape(shape)
    weights, add = code.declare(name, layer.weights), code.helper("add_product")
    product = f"{add}(z, {units}, x + {inputs} * s, {inputs}, {weights}_kernel[k]);"
    body = loop(
        "t",
        windows,
        f"float *z = y + {units} * t;",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        *moving_layers.each_tap(layer, steps, product),
        *_activate(code, layer.activation, "z", units),
    )
    return code.define(Function(name, units), body)


def _average_pool(code: Code, layer: AveragePool1D, shape: Shape) -> Function:
    start = f"float sum = 0.0f, n = {layer.window * layer.counts_padding}.0f;"
    add = ["sum += {x};", *["n++;"] * (not layer.counts_padding)]
    return moving_layers.pool(code, layer, shape, start, add, "sum / n")


def pooling(layer: Layer, pooled: str, value: str, earlier: str) -> str:
    """The statement that takes one more value into a mean or a maximum of `earlier` values."""
    if isinstance(layer, MeanOfSteps):  # a sum would lose more digits as it grew
        return f"{pooled} += ({value} - {pooled}) / (float)({earlier} + 1);"
    return f"{pooled} = {earlier} ? fmaxf({pooled}, {value}) : {value};"


def _mean_of_steps(code: Code, layer: MeanOfSteps, shape: Shape) -> Function:
    steps, width = shape
    pool = loop("t", steps, *loop("j", width, pooling(layer, "y[j]", f"x[{width} * t + j]", "t")))
    body = [f"memset(y, 0, {width} * sizeof *y);", *pool]
    return code.define(Function(code.name(layer.TYPE), width), body)


FLOATS = Numbers(
    type="float",
    cell_type="float",
    lowest="-INFINITY",
    calls={
        "apply_tanh": ("apply_clamp",),
        "apply_sigmoid": ("apply_tanh",),
        "apply_hard_sigmoid_keras2": ("apply_clamp",),
        "apply_hard_sigmoid_keras3": ("apply_clamp",),
        "update_lstm": ("activation", "add_product"),
        "update_gru_reset_after": ("activation", "add_product"),
        "update_gru_reset_before": ("activation", "add_product"),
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
