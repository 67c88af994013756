"""What an export's C is made of: its weights, a function for each layer, and those they call."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lstmcli.porting.exporters.c.text import indented

Array = NDArray[Any]


class Function(NamedTuple):
    """A layer as C: `name(x, y)`, or `name(x, h)` and `name(x, h, c)` for a recurrent step."""

    name: str
    width: int  # of what it gives at each step
    states: tuple[str, ...] = ()


class Numbers(NamedTuple):
    """The arithmetic of an export."""

    type: str
    size: int  # in bytes
    calls: dict[str, tuple[str, ...]]  # the helpers that each helper needs in its turn


class Code:
    def __init__(self, prefix: str, numbers: Numbers) -> None:
        self.prefix, self.numbers = prefix, numbers
        self.weights: dict[str, Array] = {}
        self.stack = 0  # the most bytes of arrays that a layer's function has
        self.functions: list[str] = []
        self.helpers: set[str] = set()  # the names of those in the templates that are called
        self._counts: Counter[str] = Counter()

    def helper(self, name: str) -> str:
        self.helpers.add(name)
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
        value = self.numbers.type
        results = ", ".join(f"{value} *{name}" for name in function.states or "y")
        head = f"static void {function.name}(const {value} *x, {results})"
        self.functions.append(f"{head}\n{{\n{indented(body)}\n}}")
        self.stack = max(self.stack, stack)
        return function


class Program(NamedTuple):
    code: Code
    fields: str  # of the struct that the caller gives it
    bodies: dict[str, str]  # of the calls `step` and `output`, or else of `run`
    memory: int  # the bytes of that struct
    stack: int  # the most bytes of arrays on the stack

    @property
    def runs_by_step(self) -> bool:
        return "step" in self.bodies
