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
from lstmcli.porting.exporters.c.code import Code, Lines, Writers
from lstmcli.porting.exporters.c.text import loop, plus

MERGES = {"sum": "{} + {}", "mul": "{} * {}", "ave": "({} + {}) / 2.0f"}  # of floats alone


def each_tap(layer: Sliding, steps: int, *inside: str) -> Lines:
    """For window t, run `inside` with s as each step that it reads, and k as the tap."""
    before, after = layer.margins(steps)
    terms = (f"{layer.stride} * t", f"{layer.taps.step} * k")
    step = plus(" + ".join(term.removeprefix("1 * ") for term in terms), -before)
    skip = [f"if (s < 0 || s >= {steps})", "    continue; /* padding */"] * bool(before or after)
    return loop("k", len(layer.taps), f"const int s = {step};", *skip, *inside)


def pool(layer: Sliding, shape: Shape, start: str, add: Lines, result: str) -> Lines:
    """`start` and `result` open and close each window of each feature. `add` takes in a {x}."""
    (steps, width), (windows, _) = shape, layer.output_shape(shape)
    taps = each_tap(layer, steps, *(line.format(x=f"x[{width} * s + j]") for line in add))
    return loop("t", windows, *loop("j", width, start, *taps, f"y[{width} * t + j] = {result};"))


def _max_pool(code: Code, layer: MaxPool1D, shape: Shape) -> Lines:
    start = f"{code.numbers.type} largest = {code.numbers.lowest};"
    return pool(layer, shape, start, ["if ({x} > largest)", "    largest = {x};"], "largest")


def _max_of_steps(code: Code, layer: MaxOfSteps, shape: Shape) -> Lines:
    steps, width = shape
    x = f"x[{width} * t + j]"
    larger = loop("t", steps, *loop("j", width, f"y[j] = {x} > y[j] ? {x} : y[j];"))
    return [f"memcpy(y, x, {width} * sizeof *y);", *larger]


def _reverse(code: Code, layer: Reverse, shape: Shape) -> Lines:
    steps, width = shape
    copy = f"memcpy(y + {width} * t, x + {width} * ({steps - 1} - t), {width} * sizeof *y);"
    return loop("t", steps, copy)


def _repeat(code: Code, layer: Repeat, shape: Shape) -> Lines:
    [width] = shape
    return loop("t", layer.steps, f"memcpy(y + {width} * t, x, {width} * sizeof *y);")


def _last_values(code: Code, layer: LastStep | Flatten, shape: Shape) -> Lines:
    [count] = layer.output_shape(shape)
    return [f"memcpy(y, {plus('x', shape[0] * shape[1] - count)}, {count} * sizeof *y);"]


def _final_states(code: Code, layer: FinalStates, shape: Shape) -> Lines:
    (steps, width), split = shape, layer.forward_units
    forward, backward = f"x[{plus('j', (steps - 1) * width)}]", f"x[j + {split}]"
    if layer.merge == "concat":
        return loop("j", width, f"y[j] = j < {split} ? {forward} : x[j];")
    return loop("j", split, f"y[j] = {MERGES[layer.merge].format(forward, backward)};")


WRITERS: Writers = {
    FinalStates: _final_states,
    Flatten: _last_values,
    LastStep: _last_values,
    MaxOfSteps: _max_of_steps,
    MaxPool1D: _max_pool,
    Repeat: _repeat,
    Reverse: _reverse,
}
