"""What an export's C is made of: its weights, a function for each layer, and those they call."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lstmcli.errors import Error
from lstmcli.network.layers.base import Layer, Shape
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.porting.exporters.c.text import indented

Array = NDArray[Any]
Lines = list[str]
# Each gives the body of a layer's function, for an input of that shape.
Writers = Mapping[type[Layer], Callable[["Code", Any, Shape], Lines]]
_BYTES = {"int16_t": 2, "int32_t": 4, "float": 4, "unsigned long": 4}  # on a 32-bit board
# What a layer's function is called, where that is not the layer's TYPE.
_NAMES = {"lstm": "layer", "gru": "layer", "conv1d": "conv", "input_skip": "skip"}
_NAMES |= {"max_pool1d": "pool", "average_pool1d": "pool"}
_UPDATES = "update_lstm", "update_gru_reset_after", "update_gru_reset_before"
_CALLS = dict.fromkeys(_UPDATES, ("activation", "add_product"))  # in either arithmetic


class Function(NamedTuple):
    """A layer as C: `name(x, y)`, `name(x, skipped, y)` for a skip's sum, or `name(x, h)` and
    `name(x, h, c)` for a recurrent step."""

    name: str
    width: int  # of what it gives at each step
    states: tuple[str, ...] = ()


class Numbers(NamedTuple):
    """The arithmetic of an export."""

    type: str
    cell_type: str  # of an LSTM's c
    lowest: str
    calls: dict[str, tuple[str, ...]]  # the helpers that each helper needs in its turn
    tables: dict[str, tuple[str, Array]]  # that some helpers read, with their names
    writers: Writers

    @property
    def size(self) -> int:
        return _BYTES[self.type]


class Code:
    def __init__(self, prefix: str, numbers: Numbers) -> None:
        self.prefix, self.numbers = prefix, numbers
        self.weights: dict[str, Array] = {}
        self.stack = 0  # the most bytes of arrays that a layer's function has
        self.functions: list[str] = []
        self.helpers: set[str] = set()  # the names of those in the templates that are called
        self._counts: Counter[str] = Counter()
        self._current, self._locals = "", 0  # the function being written, and its arrays' bytes

    def layer(self, layer: Layer, shape: Shape) -> Function:
        """A layer that works on each step alone, a recurrent one and a skip's sum get a function
        for one step. Any other gets one for its whole input, of `shape`."""
        if type(layer) not in self.numbers.writers:
            raise Error(f"a {layer.TYPE} layer cannot be written as C; use another model")
        self._current, self._locals = self.name(_NAMES.get(layer.TYPE, layer.TYPE)), 0
        body = self.numbers.writers[type(layer)](self, layer, shape)
        width, states = layer.output_shape(shape)[-1], getattr(layer, "STATES", ())
        function = Function(self._current, width, states)
        return self.define(function, body, skips=isinstance(layer, InputSkip))

    def helper(self, name: str) -> str:
        self.helpers.add(name)
        if table := self.numbers.tables.get(name):
            self.weights[f"{self.prefix}_{table[0]}_table"] = table[1]
        for called in (_CALLS | self.numbers.calls).get(name, ()):
            self.helper(called)
        return name

    def activation(self, name: str) -> str:
        return self.helper(f"apply_{name}")

    def name(self, word: str) -> str:
        self._counts[word] += 1
        return f"{word}{self._counts[word] - 1}"

    def declare(self, arrays: dict[str, Array]) -> str:
        """Take in the weights of the layer being written, and give the start of their names."""
        start = f"{self.prefix}_{self._current}"
        self.weights |= {f"{start}_{part}": array for part, array in arrays.items()}
        return start

    def local(self, kind: str, name: str, *factors: int) -> str:
        """The declaration of an array on the stack, which counts towards the RAM."""
        self._locals += _BYTES[kind] * math.prod(factors)
        self.stack = max(self.stack, self._locals)
        return f"{kind} {name}[{' * '.join(map(str, factors))}]"

    def define(self, function: Function, body: Lines, skips: bool = False) -> Function:
        value, cell = self.numbers.type, self.numbers.cell_type
        arguments = [f"const {value} *{name}" for name in ["x", *["skipped"] * skips]]
        arguments += [
            f"{cell if name == 'c' else value} *{name}" for name in function.states or "y"
        ]
        head = f"static void {function.name}({', '.join(arguments)})"
        self.functions.append(f"{head}\n{{\n{indented(body)}\n}}")
        return function


class Struct:
    """The memory that the caller gives the model."""

    def __init__(self) -> None:
        self._fields: list[str] = []
        self._end, self._alignment = 0, 1

    def add(self, kind: str, declarator: str, count: int, comment: str = "") -> None:
        self._fields.append(f"{kind} {declarator};" + f" /* {comment} */" * bool(comment))
        self._end += -self._end % _BYTES[kind] + count * _BYTES[kind]
        self._alignment = max(self._alignment, _BYTES[kind])

    @property
    def size(self) -> int:
        return self._end + -self._end % self._alignment

    def __str__(self) -> str:
        return indented(self._fields)


class Program(NamedTuple):
    code: Code
    memory: Struct
    bodies: dict[str, str]  # of the calls `step` and `output`, or else of `run`
    stack: int  # the most bytes of arrays on the stack

    @property
    def runs_by_step(self) -> bool:
        return "step" in self.bodies
