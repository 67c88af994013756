"""The C calls for a model that can run a row at a time: reset, step and output."""

from collections.abc import Sequence

from lstmcli.network.layers import Layer
from lstmcli.network.layers.global_pool import GlobalPool
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import float_layers
from lstmcli.porting.exporters.c.code import Code, Function, Program
from lstmcli.porting.exporters.c.text import indented, loop, plus


def in_floats(model: Model, prefix: str) -> Program:
    code, width = Code(prefix, float_layers.FLOATS), model.inputs
    is_scaled = (model.mean, model.std) != (0, 1)
    chain: list[Function | Layer] = [float_layers.scale_input(code, model)] if is_scaled else []
    for layer in model.layers:
        if isinstance(layer, GlobalPool):
            chain.append(layer)
        elif not layer.IS_READ_OUT:
            chain.append(function := float_layers.define(code, layer, (width,)))
            width = function.width
    return program(model, code, chain)


class _Calls:
    """The body of a function that hands values from layer to layer."""

    def __init__(self, code: Code, x: str, width: int) -> None:
        self._value, self.x, self.width = code.numbers.type, x, width
        self.arrays: dict[str, int] = {}
        self.statements: list[str] = []

    def call(self, function: Function, *results: str) -> None:
        if not results:
            results = (f"from_{function.name}",)
            self.arrays[results[0]] = function.width
        self.statements.append(f"{function.name}({self.x}, {', '.join(results)});")
        self.x, self.width = results[0], function.width

    def __str__(self) -> str:
        arrays = [f"{self._value} {name}[{length}];" for name, length in self.arrays.items()]
        return indented(arrays + self.statements)


def program(model: Model, code: Code, chain: Sequence[Function | Layer]) -> Program:
    """`chain` has a function for each layer, but a mean or maximum of the steps as it is. `step`
    runs it as far as the last part that has a state, and `output` runs the rest."""
    split = 1 + max(n for n, x in enumerate(chain) if isinstance(x, Layer) or x.states)
    step, offset, value = _Calls(code, "x", model.inputs), 0, code.numbers.type
    fields = [f"{value} h[{code.prefix.upper()}_UNITS]; /* the first layer's, then the next's */"]
    fields += [f"{value} c[{code.prefix.upper()}_UNITS];"] * bool(model.lstms)
    memory = len(fields) * code.numbers.size * sum(x.units for x in model.recurrent_layers)
    for part in chain[:split]:
        if isinstance(part, Layer):
            row = f"({step.x})[j]" if " " in step.x else f"{step.x}[j]"
            pool = float_layers.pooling(part, "state->pooled[j]", row, "state->steps")
            step.statements += [*loop("j", step.width, pool), "state->steps++;"]
            step.x = "state->pooled"
            fields += [f"float pooled[{step.width}]; /* of the steps so far */", "unsigned steps;"]
            memory += 4 * step.width + 4
        else:
            step.call(part, *(plus(f"state->{name}", offset) for name in part.states))
            offset += part.width * bool(part.states)
    output = _Calls(code, step.x, step.width)
    head = [part for part in chain[split:] if isinstance(part, Function)]
    for function in head:
        output.call(function, *["y"] * (function is head[-1]))
    if not head:
        output.statements.append(f"memcpy(y, {output.x}, {output.width} * sizeof *y);")

    arrays = max(sum(calls.arrays.values()) for calls in (step, output))
    stack = code.numbers.size * arrays + code.stack
    bodies = {"step": str(step), "output": str(output)}
    return Program(code, indented(fields), bodies, memory, stack)
