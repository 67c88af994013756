"""The C call for a model that needs its whole sequence at once, as a bidirectional one does."""

import math

from lstmcli.network.layers import Bidirectional, LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import float_layers
from lstmcli.porting.exporters.c.code import Code, Function, Program
from lstmcli.porting.exporters.c.text import indented, loop, plus


class _Run:
    """The statements so far. The layers take turns to write in two arrays, a and b."""

    def __init__(self, model: Model, code: Code, steps: int) -> None:
        self._code, self._directions = code, enumerate(model.reads_backward)
        self._x = "x"
        self.shape: Shape = steps, model.inputs
        self.lengths: dict[str, int] = {}
        self.statements: list[str] = []

    def _advance(self, shape: Shape, is_last: bool) -> tuple[str, str]:
        """The arrays that the next layer reads and writes."""
        x, name = self._x, "b" if self._x == "work->a" else "a"
        if not is_last:
            self.lengths[name] = max(self.lengths.get(name, 0), math.prod(shape))
        self._x, self.shape = "y" if is_last else f"work->{name}", shape
        return x, self._x

    def call(self, function: Function, shape: Shape, is_per_step: bool, is_last: bool) -> None:
        width = self.shape[-1]
        x, y = self._advance(shape, is_last)
        if is_per_step and len(shape) == 2:
            call = f"{function.name}({x} + {width} * t, {y} + {function.width} * t);"
            self.statements += loop("t", shape[0], call)
        else:
            self.statements.append(f"{function.name}({x}, {y});")

    def recur(self, layer: Layer, read_out: Layer | None, is_last: bool) -> None:
        """With a `read_out` of one step, the other steps take no memory."""
        (steps, inputs), shape = self.shape, layer.output_shape(self.shape)
        x, y = self._advance(read_out.output_shape(shape) if read_out else shape, is_last)
        merge = getattr(read_out, "merge", getattr(layer, "merge", "concat"))
        offset = 0
        for is_second, cell in enumerate(layer.children or [layer]):
            function = float_layers.define(self._code, cell, (inputs,))
            index, reads_backward = next(self._directions)
            states = [f"work->{name}" for name in function.states]
            step = "t + 1" if reads_backward == is_second else f"{steps} - t"
            place = plus("j" if read_out else f"{shape[1]} * t + j", offset)
            kept = "work->h[j]"
            if is_second and merge != "concat":
                kept = float_layers.MERGES[merge].format(f"{y}[{place}]", kept)
            keep = loop("j", function.width, f"{y}[{place}] = {kept};")
            if read_out:
                wanted = 0 if is_second and isinstance(read_out, FinalStates) else steps - 1
                keep = [f"if (t == {wanted})", *(f"    {line}" for line in keep)]
            body = loop(
                "t",
                steps,
                f"{function.name}({x} + {inputs} * t, {', '.join(states)});",
                "if (observe)",
                f"    observe({step}, {index}, {', '.join([*states, 'NULL'][:2])});",
                *keep,
                backward=bool(is_second),
            )
            clear = (f"memset({state}, 0, sizeof {state});" for state in states)
            self.statements += ["", *clear, *body, ""]
            offset = function.width if merge == "concat" else 0


def _takes_one_step(read_out: Layer | None, layer: Layer) -> bool:
    if isinstance(read_out, FinalStates) and isinstance(layer, Bidirectional):
        return layer.merge == "concat" and layer.forward.units == read_out.forward_units
    return isinstance(read_out, LastStep)


def in_floats(model: Model, prefix: str, steps: int) -> Program:
    code = Code(prefix, float_layers.FLOATS)
    run, waiting = _Run(model, code, steps), list(model.layers)
    if (model.mean, model.std) != (0, 1):
        run.call(float_layers.scale_input(code, model), run.shape, is_per_step=True, is_last=False)
    while waiting:
        layer = waiting.pop(0)
        if isinstance(layer, Recurrent | Bidirectional):
            is_read_out = _takes_one_step(next(iter(waiting), None), layer)
            read_out = waiting.pop(0) if is_read_out else None
            run.recur(layer, read_out, not waiting)
        else:
            function = float_layers.define(code, layer, run.shape)
            run.call(function, layer.output_shape(run.shape), layer.IS_PER_STEP, not waiting)
    lengths = run.lengths | {"h": max(layer.units for layer in model.recurrent_layers)}
    if model.lstms:
        lengths["c"] = max(layer.units for layer in model.lstms)
    fields = indented(f"float {name}[{length}];" for name, length in lengths.items())
    body = indented(run.statements).strip("\n").replace("\n\n\n", "\n\n")
    return Program(code, fields, {"run": body}, 4 * sum(lengths.values()), code.stack)
