"""The C function for each kind of layer, in integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import by_step
from lstmcli.porting.exporters.c.code import Array, Code, Function, Numbers, Program
from lstmcli.porting.exporters.c.text import loop
from lstmcli.porting.exporters.int8 import integers
from lstmcli.porting.exporters.int8.quantising import Quantised

INTEGERS = Numbers(
    "int16_t",
    2,
    {
        "apply_tanh": ("tanh_of_half",),
        "apply_sigmoid": ("tanh_of_half",),
        "add_product": ("arithmetic",),
        "update_lstm": ("activation", "add_product"),
        "update_gru_reset_after": ("activation", "add_product"),
        "update_gru_reset_before": ("activation", "add_product"),
    },
)


def program(model: Model, quantised: Quantised, prefix: str) -> Program:
    code = Code(prefix, INTEGERS)
    chain = [_WRITERS[type(layer)](code, layer) for layer in quantised.layers]
    if "tanh_of_half" in code.helpers:
        code.declare("tanh", {"table": integers.TANH_TABLE})
    return by_step.program(model, code, chain)


def _declare(code: Code, name: str, layer: Any) -> str:
    arrays: dict[str, Array] = {}
    for field, value in layer._asdict().items():
        if isinstance(value, integers.Matrix):
            arrays |= {field: value.weights, f"{field}_scales": value.scales}
        elif isinstance(value, np.ndarray):
            arrays[field] = value
    return code.declare(name, arrays)


def _product(sums: str, x: str, name: str, matrix: integers.Matrix) -> str:
    outputs, inputs = matrix.weights.shape
    return f"add_product({sums}, {outputs}, {x}, {inputs}, {name}, {name}_scales);"


def _lstm(code: Code, layer: integers.LSTM) -> Function:
    name, units = code.name("layer"), len(layer.bias) // 4
    weights, shifts = _declare(code, name, layer), f"{layer.g_to_c}, {layer.c_to_sum}"
    activations = ", ".join(map(code.activation, layer.activations))
    body = [
        f"int32_t z[4 * {units}];",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        _product("z", "x", f"{weights}_kernel", layer.kernel),
        _product("z", "h", f"{weights}_recurrent_kernel", layer.recurrent_kernel),
        f"{code.helper('update_lstm')}(z, c, h, {units}, {activations}, {shifts});",
    ]
    return code.define(Function(name, units, ("h", "c")), body, stack=4 * 4 * units)


def _gru(code: Code, layer: integers.GRU) -> Function:
    name, units = code.name("layer"), len(layer.recurrent_bias)
    weights, is_after = _declare(code, name, layer), layer.reset_after
    update = code.helper(f"update_gru_reset_{'after' if is_after else 'before'}")
    margin = " " * len(update)
    body = [
        f"int32_t sums[3 * {units}];",
        f"{'int32_t' if is_after else 'int16_t'} spare[{units}];",
        f"memcpy(sums, {weights}_bias, sizeof {weights}_bias);",
        _product("sums", "x", f"{weights}_kernel", layer.kernel),
        _product("sums", "h", f"{weights}_recurrent_kernel", layer.recurrent_kernel),
        f"{update}(sums, spare, h, {units}, {weights}_candidate_kernel,",
        f"{margin} {weights}_candidate_kernel_scales, {weights}_recurrent_bias,",
        f"{margin} {', '.join(map(code.activation, layer.activations))});",
    ]
    return code.define(Function(name, units, ("h",)), body, stack=(16 if is_after else 14) * units)


def _dense(code: Code, layer: integers.Dense) -> Function:
    name, units = code.name("dense"), len(layer.bias)
    weights = _declare(code, name, layer)
    body = [
        f"int32_t z[{units}];",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        _product("z", "x", f"{weights}_kernel", layer.kernel),
        *loop("j", units, f"y[j] = {code.activation(layer.activation)}(z[j]);"),
    ]
    return code.define(Function(name, units), body, stack=4 * units)


def _scale(code: Code, layer: integers.Scale) -> Function:
    name, width = code.name("scale"), len(layer.offsets)
    weights = _declare(code, name, layer)
    body = loop(
        "j",
        width,
        f"const int64_t product = (int64_t)x[j] * {weights}_multipliers[j];",
        f"const int64_t scaled = (product + {weights}_offsets[j]) >> {layer.bits};",
        "y[j] = (int16_t)(scaled < -32767 ? -32767 : scaled > 32767 ? 32767 : scaled);",
    )
    return code.define(Function(name, width), body)


def _activation(code: Code, layer: integers.Activation) -> Function:
    statement = f"y[j] = {code.activation(layer.activation)}(shift(x[j], {layer.bits}));"
    function = Function(code.name("activation"), layer.width)
    return code.define(function, loop("j", layer.width, statement))


_WRITERS: dict[type, Callable[[Code, Any], Function]] = {
    integers.Activation: _activation,
    integers.Dense: _dense,
    integers.GRU: _gru,
    integers.LSTM: _lstm,
    integers.Scale: _scale,
}
