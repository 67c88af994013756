"""What an export's C is made of: its weights, a function for each layer, and those they call."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lstmcli.errors import Error
from lstmcli.network.layers.base import Layer, Shape
from lstmcli.porting.exporters.c.text import indented

Array = NDArray[Any]
Writers = Mapping[type[Layer], Callable[["Code", Any, Shape], "Function"]]
_BYTES = {"int16_t": 2, "int32_t": 4, "float": 4, "unsigned long": 4}  # on a 32-bit board


class Function(NamedTuple):
    """A layer as C: `name(x, y)`, or `name(x, h)` and `name(x, h, c)` for a recurrent step."""

    name: str
    width: int  # of what it gives at each step
    states: tuple[str, ...] = ()
    skips: bool = False  # it is `name(x, skipped, y)`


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

    def layer(self, layer: Layer, shape: Shape) -> Function:
        """A layer that works on each step alone, a recurrent one and a skip's sum get a function
        for one step. Any other gets one for its whole input, of `shape`."""
        if type(layer) not in self.numbers.writers:
            raise Error(f"a {layer.TYPE} layer cannot be written as C; use another model")
        return self.numbers.writers[type(layer)](self, layer, shape)

    def helper(self, name: str) -> str:
        self.helpers.add(name)
        if table := self.numbers.tables.get(name):
            self.declare(table[0], {"table": table[1]})
        for called in self.numbers.calls.get(name, ()):
            self.helper(called)
        return name

    def activation(self, name: str) -> str:
        return self.helper(f"apply_{name}")

    def name(self, word: str) -> str:
        self._counts[word] += 1
        return f"{word}{self._counts[word] - 1}"

    def declare(self, name: str, arrays: dict[str, Array]) -> str:
        """Take in a layer's weights, and give the start of their names."""
        self.weights |= {f"{self.prefix}_{name}_{part}": array for part, array in arrays.items()}
        return f"{self.prefix}_{name}"

    def define(self, function: Function, body: Iterable[str], stack: int = 0) -> Function:
        value, cell = self.numbers.type, self.numbers.cell_type
        arguments = [f"const {value} *{name}" for name in ["x", *["skipped"] * function.skips]]
        arguments += [
            f"{cell if name == 'c' else value} *{name}" for name in function.states or "y"
        ]
        head = f"static void {function.name}({', '.join(arguments)})"
        self.functions.append(f"{head}\n{{\n{indented(body)}\n}}")
        self.stack = max(self.stack, stack)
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
