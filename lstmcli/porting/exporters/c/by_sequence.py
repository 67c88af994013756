"""The C call for a model that needs its whole sequence at once, as a bidirectional one does."""

import math
from collections.abc import Sequence

from lstmcli.network.layers import Bidirectional, LastStep, Layer, Recurrent
from lstmcli.network.layers.base import Shape
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import float_layers
from lstmcli.porting.exporters.c.code import Code, Function, Program, Struct
from lstmcli.porting.exporters.c.moving_layers import MERGES
from lstmcli.porting.exporters.c.text import indented, loop, plus


class _Run:
    """The statements so far. The layers take turns to write in two arrays, a and b."""

    def __init__(self, model: Model, code: Code, x: str, shape: Shape, stem: str = "") -> None:
        self._model, self._code, self._x, self._shape = model, code, x, shape
        self._arrays = f"{stem}a", f"{stem}b"
        self.lengths: dict[str, int] = {}
        self.statements: list[str] = []

    def add(self, layers: Sequence[Layer], y: str | None = None) -> None:
        """The last layer writes to `y`, if that is given."""
        waiting = list(layers)
        while waiting:
            layer = waiting.pop(0)
            read_out = waiting.pop(0) if waiting and _takes_one_step(waiting[0], layer) else None
            result = None if waiting else y
            if isinstance(layer, Recurrent | Bidirectional):
                self._recur(layer, read_out, result)
            elif isinstance(layer, InputSkip):
                self._skip(layer, result)
            elif isinstance(layer, SubWindows):
                self._by_sub_window(layer, result)
            elif layer.IS_PER_STEP:
                self.call_by_step(self._code.layer(layer, self._shape), result)
            else:
                function = self._code.layer(layer, self._shape)
                arrays = self._advance(layer.output_shape(self._shape), result)
                self.statements.append(f"{function.name}({', '.join(arrays)});")

    def _advance(self, shape: Shape, y: str | None) -> tuple[str, str]:
        """The arrays that the next layer reads and writes."""
        x, name = self._x, self._arrays[self._x == f"work->{self._arrays[0]}"]
        if y is None:
            self.lengths[name] = max(self.lengths.get(name, 0), math.prod(shape))
        self._x, self._shape = y or f"work->{name}", shape
        return x, self._x

    def call_by_step(self, function: Function, y: str | None, *inputs: str) -> None:
        *steps, width = self._shape
        x, y = self._advance((*steps, function.width), y)
        if steps:
            x, y = f"{x} + {width} * t", f"{y} + {function.width} * t"
        call = f"{function.name}({', '.join([x, *inputs, y])});"
        self.statements += loop("t", steps[0], call) if steps else [call]

    def _skip(self, layer: InputSkip, y: str | None) -> None:
        skipped, shape, width = self._x, self._shape, self._shape[-1]
        has_steps = len(layer.output_shape(shape)) == 2
        count = math.prod(shape) if has_steps else width
        is_overwritten, skipped = "work->" in skipped, plus(skipped, math.prod(shape) - count)
        if is_overwritten:
            name = self._code.name("skipped")
            self.lengths[name] = count
            self.statements.append(f"memcpy(work->{name}, {skipped}, sizeof work->{name});")
            skipped = f"work->{name}"
        self.add(layer.layers)
        row = f"{skipped} + {width} * t" if has_steps else skipped
        self.call_by_step(self._code.layer(layer, shape), y, row)

    def _by_sub_window(self, layer: SubWindows, y: str | None) -> None:
        piece = layer.window, self._shape[1]
        x, y = self._advance(layer.output_shape(self._shape), y)
        count, width = self._shape
        inner = _Run(self._model, self._code, f"{x} + {math.prod(piece)} * w", piece, "window_")
        inner.add(layer.layers, f"{y} + {width} * w")
        self.lengths |= {n: max(k, self.lengths.get(n, 0)) for n, k in inner.lengths.items()}
        self.statements += loop("w", count, *inner.statements)

    def _recur(self, layer: Layer, read_out: Layer | None, y: str | None) -> None:
        """With a `read_out` of one step, the other steps take no memory."""
        (steps, inputs), shape = self._shape, layer.output_shape(self._shape)
        x, y = self._advance(read_out.output_shape(shape) if read_out else shape, y)
        merge = getattr(read_out, "merge", getattr(layer, "merge", "concat"))
        offset = 0
        for is_second, cell in enumerate(layer.children or [layer]):
            function = self._code.layer(cell, (steps, inputs))
            index = self._model.recurrent_layers.index(cell)
            states = [f"work->{name}" for name in function.states]
            step = "t + 1" if self._model.reads_backward[index] == is_second else f"{steps} - t"
            place = plus("j" if read_out else f"{shape[1]} * t + j", offset)
            kept = "work->h[j]"
            if is_second and merge != "concat":
                kept = MERGES[merge].format(f"{y}[{place}]", kept)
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


def _takes_one_step(read_out: Layer, layer: Layer) -> bool:
    if isinstance(read_out, FinalStates) and isinstance(layer, Bidirectional):
        return layer.merge == "concat" and layer.forward.units == read_out.forward_units
    return isinstance(read_out, LastStep) and isinstance(layer, Recurrent | Bidirectional)


def program(model: Model, code: Code, steps: int) -> Program:
    run, work = _Run(model, code, "x", (steps, model.inputs)), Struct()
    if (model.mean, model.std) != (0, 1):
        run.call_by_step(float_layers.scale_input(code, model), None)
    run.add(model.layers, "y")
    lengths = run.lengths | {"h": max(layer.units for layer in model.recurrent_layers)}
    for name, length in lengths.items():
        work.add(code.numbers.type, f"{name}[{length}]", length)
    if cells := [layer.units for layer in model.recurrent_layers if "c" in layer.STATES]:
        work.add(code.numbers.cell_type, f"c[{max(cells)}]", max(cells))
    body = indented(run.statements).strip("\n").replace("\n\n\n", "\n\n")
    return Program(code, work, {"run": body}, code.stack)
