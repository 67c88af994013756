"""The C function for each kind of layer, in integers."""

from lstmcli.network.layers import Layer
from lstmcli.network.layers.base import Shape
from lstmcli.porting.exporters.c import moving_layers
from lstmcli.porting.exporters.c.code import Code, Lines, Numbers
from lstmcli.porting.exporters.c.text import loop
from lstmcli.porting.exporters.int8 import integers
from lstmcli.porting.exporters.int8.arithmetic import BOUNDED, SIGMOID_TABLE

_MOST_TERMS = 60_000  # of 16 bits, in a sum of 32


def _declare(code: Code, layer: Layer) -> str:
    """The C reads a kernel a row for each output."""
    arrays = layer.weights.items()
    return code.declare({n: x.T if n.endswith("kernel") else x for n, x in arrays})


def _product(sums: str, x: str, weights: str, layer: Layer, kernel: str = "kernel") -> str:
    (inputs, outputs), name = layer.weights[kernel].shape, f"{weights}_{kernel}"
    return f"add_product({sums}, {outputs}, {x}, {inputs}, {name}, {name}_scales);"


def _lstm(code: Code, layer: integers.LSTM, _: Shape) -> Lines:
    weights, units = _declare(code, layer), layer.units
    activations = ", ".join(map(code.activation, layer.activations))
    return [
        f"{code.local('int32_t', 'z', 4, units)};",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        _product("z", "x", weights, layer),
        _product("z", "h", weights, layer, "recurrent_kernel"),
        f"{code.helper('update_lstm')}(z, c, h, {units}, {activations},",
        f"            fine_{layer.activations[0]}, {layer.c_to_sum});",
    ]


def _gru(code: Code, layer: integers.GRU, _: Shape) -> Lines:
    weights, units = _declare(code, layer), layer.units
    update = code.helper(f"update_gru_reset_{'after' if layer.reset_after else 'before'}")
    margin = " " * len(update)
    return [
        f"{code.local('int32_t', 'sums', 3, units)};",
        f"{code.local('int32_t' if layer.reset_after else 'int16_t', 'spare', units)};",
        f"memcpy(sums, {weights}_bias, sizeof {weights}_bias);",
        _product("sums", "x", weights, layer),
        _product("sums", "h", weights, layer, "recurrent_kernel"),
        f"{update}(sums, spare, h, {units}, {weights}_candidate_kernel,",
        f"{margin} {weights}_candidate_kernel_scales, {weights}_recurrent_bias,",
        f"{margin} {', '.join(map(code.activation, layer.activations))});",
    ]


def _dense(code: Code, layer: integers.Dense, _: Shape, x: str = "x", y: str = "y[j]") -> Lines:
    weights = _declare(code, layer)
    code.helper("add_product")
    return [
        f"{code.local('int32_t', 'z', layer.units)};",
        f"memcpy(z, {weights}_bias, sizeof {weights}_bias);",
        _product("z", x, weights, layer),
        *loop("j", layer.units, f"{y} = {code.activation(layer.activation)}(z[j]);"),
    ]


def _convolution(code: Code, layer: integers.Conv1D, shape: Shape) -> Lines:
    """A window is read where it lies, unless it has gaps or padding."""
    (steps, inputs), (windows, units) = shape, layer.output_shape(shape)
    window, gather = f"x + {layer.stride * inputs} * t", []
    if layer.dilation > 1 or any(layer.margins(steps)):
        copy = f"memcpy(window + {inputs} * k, x + {inputs} * s, {inputs} * sizeof *x);"
        cleared = f"{code.local('int16_t', 'window', layer.dense.inputs)} = {{0}};"
        window, gather = "window", [cleared, *moving_layers.each_tap(layer, steps, copy)]
    sums = _dense(code, layer.dense, shape, window, f"y[{units} * t + j]")
    return loop("t", windows, *gather, *sums)


def _sum_type(terms: int) -> str:
    return "int32_t" if terms <= _MOST_TERMS else "int64_t"


_MEAN = "(int16_t)((sum < 0 ? sum - n / 2 : sum + n / 2) / n)"


def _average_pool(code: Code, layer: integers.AveragePool1D, shape: Shape) -> Lines:
    start = f"{_sum_type(layer.window)} sum = 0, n = {layer.window * layer.counts_padding};"
    add = ["sum += {x};", *["n++;"] * (not layer.counts_padding)]
    return moving_layers.pool(layer, shape, start, add, _MEAN)


def _mean_of_steps(code: Code, layer: integers.MeanOfSteps, shape: Shape) -> Lines:
    steps, width = shape
    start, add = f"{_sum_type(steps)} sum = 0, n = {steps};", f"sum += x[{width} * t + j];"
    return loop("j", width, start, *loop("t", steps, add), f"y[j] = {_MEAN};")


def _scaled(weights: str, bits: int, width: int, *more: str) -> Lines:
    return loop(
        "j",
        width,
        f"int64_t sum = (int64_t)x[j] * {weights}_multipliers[j] + {weights}_offsets[j];",
        *more,
        f"sum >>= {bits};",
        "y[j] = (int16_t)(sum < -32767 ? -32767 : sum > 32767 ? 32767 : sum);",
    )


def _scale(code: Code, layer: integers.Scale, shape: Shape) -> Lines:
    return _scaled(_declare(code, layer), layer.bits, shape[-1])


def _input_skip(code: Code, layer: integers.InputSkip, shape: Shape) -> Lines:
    weights, place = _declare(code, layer), "j" if layer.feature is None else layer.feature
    add = f"sum += (int64_t)skipped[{place}] * {weights}_skipped_multipliers[j];"
    return _scaled(weights, layer.bits, layer.output_shape(shape)[-1], add)


def _activation(code: Code, layer: integers.Activation, shape: Shape) -> Lines:
    statement = f"y[j] = {code.activation(layer.activation)}(shift(x[j], {layer.bits}));"
    return loop("j", shape[-1], statement)


INTEGERS = Numbers(
    type="int16_t",
    cell_type="int32_t",
    lowest="INT16_MIN",
    calls={
        **{f"apply_{name}": (f"fine_{name}",) for name in BOUNDED},
        "fine_tanh": ("fine_sigmoid",),
        "add_product": ("arithmetic",),
    },
    tables={"fine_sigmoid": ("sigmoid", SIGMOID_TABLE)},
    writers={
        **moving_layers.WRITERS,
        integers.Activation: _activation,
        integers.AveragePool1D: _average_pool,
        integers.Conv1D: _convolution,
        integers.Dense: _dense,
        integers.GRU: _gru,
        integers.InputSkip: _input_skip,
        integers.LSTM: _lstm,
        integers.MeanOfSteps: _mean_of_steps,
        integers.Scale: _scale,
    },
)
