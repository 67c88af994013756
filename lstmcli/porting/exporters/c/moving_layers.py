"""The C function for each kind of layer that only moves or compares values, of either type."""

from lstmcli.network.layers import LastStep
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps
from lstmcli.network.layers.pool1d import MaxPool1D
from lstmcli.network.layers.repeat import Repeat
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.sliding import Sliding
from lstmcli.porting.exporters.c.code import Code, Function, Writers
from lstmcli.porting.exporters.c.text import loop, plus

MERGES = {"sum": "{} + {}", "mul": "{} * {}", "ave": "({} + {}) / 2.0f"}  # of floats alone


def each_tap(layer: Sliding, steps: int, *inside: str) -> list[str]:
    """For window t, run `inside` with s as each step that it reads, and k as the tap."""
    before, after = layer.margins(steps)
    terms = (f"{layer.stride} * t", f"{layer.taps.step} * k")
    step = plus(" + ".join(term.removeprefix("1 * ") for term in terms), -before)
    skip = [f"if (s < 0 || s >= {steps})", "    continue; /* padding */"] * bool(before or after)
    return loop("k", len(layer.taps), f"const int s = {step};", *skip, *inside)


def pool(
    code: Code, layer: Sliding, shape: Shape, start: str, add: list[str], result: str
) -> Function:
    """`start` and `result` open and close each window of each feature. `add` takes in a {x}."""
    (steps, width), (windows, _) = shape, layer.output_shape(shape)
    taps = each_tap(layer, steps, *(line.format(x=f"x[{width} * s + j]") for line in add))
    body = loop("t", windows, *loop("j", width, start, *taps, f"y[{width} * t + j] = {result};"))
    return code.define(Function(code.name("pool"), width), body)


def _max_pool(code: Code, layer: MaxPool1D, shape: Shape) -> Function:
    start = f"{code.numbers.type} largest = {code.numbers.lowest};"
    return pool(code, layer, shape, start, ["if ({x} > largest)", "    largest = {x};"], "largest")


def _max_of_steps(code: Code, layer: MaxOfSteps, shape: Shape) -> Function:
    steps, width = shape
    x = f"x[{width} * t + j]"
    larger = loop("t", steps, *loop("j", width, f"y[j] = {x} > y[j] ? {x} : y[j];"))
    body = [f"memcpy(y, x, {width} * sizeof *y);", *larger]
    return code.define(Function(code.name(layer.TYPE), width), body)


def _reverse(code: Code, layer: Reverse, shape: Shape) -> Function:
    steps, width = shape
    copy = f"memcpy(y + {width} * t, x + {width} * ({steps - 1} - t), {width} * sizeof *y);"
    return code.define(Function(code.name("reverse"), width), loop("t", steps, copy))


def _repeat(code: Code, layer: Repeat, shape: Shape) -> Function:
    [width] = shape
    body = loop("t", layer.steps, f"memcpy(y + {width} * t, x, {width} * sizeof *y);")
    return code.define(Function(code.name("repeat"), width), body)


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


WRITERS: Writers = {
    FinalStates: _final_states,
    Flatten: _last_values,
    LastStep: _last_values,
    MaxOfSteps: _max_of_steps,
    MaxPool1D: _max_pool,
    Repeat: _repeat,
    Reverse: _reverse,
}
