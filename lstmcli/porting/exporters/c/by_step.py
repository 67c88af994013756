"""The C calls for a model that can run a row at a time: reset, step and output."""

from collections.abc import Iterable

from lstmcli.network.layers import Layer, Recurrent
from lstmcli.network.layers.global_pool import GlobalPool
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c import float_layers
from lstmcli.porting.exporters.c.code import Code, Function, Program, Struct
from lstmcli.porting.exporters.c.text import indented, loop, plus


class _Body:
    """Of a function that hands values from layer to layer."""

    def __init__(self) -> None:
        self.arrays: dict[str, int] = {}
        self.statements: list[str] = []

    def text(self, value: str) -> str:
        arrays = [f"{value} {name}[{length}];" for name, length in self.arrays.items()]
        return indented(arrays + self.statements)


class _Calls:
    """`step` runs the layers as far as the last that has a state, and `output` runs the rest."""

    def __init__(self, model: Model, code: Code) -> None:
        self._code, self._x, self._width, self._offset = code, "x", model.inputs, 0
        self._last = [x for x in model.chain if isinstance(x, Recurrent | GlobalPool)][-1]
        self.step = self._body = _Body()
        self.output, self.state = _Body(), Struct()
        units, count = f"{code.prefix.upper()}_UNITS", sum(x.units for x in model.recurrent_layers)
        self.state.add(
            code.numbers.type, f"h[{units}]", count, "the first layer's, then the next's"
        )
        if model.has_cell_state:
            self.state.add(code.numbers.cell_type, f"c[{units}]", count)

    def call(self, function: Function, *inputs: str, is_last: bool = False) -> None:
        results = [plus(f"state->{name}", self._offset) for name in function.states]
        self._offset += function.width * bool(results)
        if not results:
            results = ["y" if is_last else f"from_{function.name}"]
            self._body.arrays |= {} if is_last else {results[0]: function.width}
        self._body.statements.append(f"{function.name}({', '.join([self._x, *inputs, *results])});")
        self._x, self._width = results[0], function.width

    def add(self, layers: Iterable[Layer], last: Layer | None = None) -> None:
        for layer in layers:
            if isinstance(layer, InputSkip):
                self._skip(layer, layer is last)
            elif isinstance(layer, GlobalPool):
                self._pool(layer)
            elif not layer.IS_READ_OUT:
                self.call(self._code.layer(layer, (1, self._width)), is_last=layer is last)
            if layer is self._last:
                self._body = self.output

    def _pool(self, layer: GlobalPool) -> None:
        row = f"({self._x})[j]" if " " in self._x else f"{self._x}[j]"
        pool = float_layers.pooling(layer, "state->pooled[j]", row, "state->steps")
        self._body.statements += [*loop("j", self._width, pool), "state->steps++;"]
        self._x = "state->pooled"
        self.state.add("float", f"pooled[{self._width}]", self._width, "of the steps so far")
        self.state.add("unsigned long", "steps", 1)

    def _skip(self, layer: InputSkip, is_last: bool) -> None:
        skipped, width, body = self._x, self._width, self._body
        self.add(layer.layers)
        if self._body is not body and not skipped.startswith("state->"):
            name = self._code.name("skipped")
            self.state.add(self._code.numbers.type, f"{name}[{width}]", width, "for the outputs")
            body.statements.append(f"memcpy(state->{name}, {skipped}, sizeof state->{name});")
            skipped = f"state->{name}"
        self.call(self._code.layer(layer, (1, width)), skipped, is_last=is_last)

    def finish(self) -> None:
        if self._x != "y":
            self.output.statements.append(f"memcpy(y, {self._x}, {self._width} * sizeof *y);")


def program(model: Model, code: Code) -> Program:
    calls = _Calls(model, code)
    if (model.mean, model.std) != (0, 1):
        calls.call(float_layers.scale_input(code, model))
    calls.add(model.layers, last=model.layers[-1])
    calls.finish()
    bodies = {"step": calls.step, "output": calls.output}
    arrays = code.numbers.size * max(sum(body.arrays.values()) for body in bodies.values())
    texts = {name: body.text(code.numbers.type) for name, body in bodies.items()}
    return Program(code, calls.state, texts, arrays + code.stack)
