"""A check, such as `valid + invalid = total`. It is parsed, and never run as code."""

import ast
import decimal
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from lstmcli.errors import Error, near_miss

_MOST_WORDS = 400  # names, numbers and signs
_WORD = re.compile(r"[0-9]*\.[0-9]+|\w+|[<>=]=|\S")
_AS_PYTHON = {"=": "==", "≤": "<=", "≥": ">=", "\u2212": "-", "×": "*", "÷": "/", ":": "@"}
_SIGNS = {"==", "<=", ">=", *"<>+-*/(),"}
_COMPARISONS = {ast.Eq: "=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARE = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Division alone is inexact. Its error lies far below the digits that are compared.
_WORKING, _COMPARED = decimal.Context(120), decimal.Context(90)
_OPERATE = {"+": _WORKING.add, "-": _WORKING.subtract, "*": _WORKING.multiply, "/": _WORKING.divide}
_SHAPE = "write two sums with one of = < <= > >= between them, as in a + b = total"

Step = Decimal | int | str  # of a sum, in postfix order: a number, a name's index or an operator


@dataclass(frozen=True)
class Rule:
    text: str
    names: tuple[str, ...]  # each once, as they first appear
    left: tuple[Step, ...]
    sign: str
    right: tuple[Step, ...]

    def sides(self, values: Sequence[Decimal]) -> tuple[Decimal, Decimal] | None:
        """Given a value for each name. None if it divides by zero."""
        try:
            return _worked_out(self.left, values), _worked_out(self.right, values)
        except decimal.DecimalException:
            return None

    def holds(self, values: Sequence[Decimal]) -> bool:
        sides = self.sides(values)
        return sides is not None and bool(_COMPARE[self.sign](*sides))


def _worked_out(steps: Sequence[Step], values: Sequence[Decimal]) -> Decimal:
    stack: list[Decimal] = []
    for step in steps:
        if isinstance(step, str):
            stack[-2:] = [_OPERATE[step](*stack[-2:])]
        else:
            stack.append(values[step] if isinstance(step, int) else step)
    return _COMPARED.plus(stack[0])


class _Compiler:
    """Python's parser sees a stand-in for each name and number, so a field may be called `for`."""

    def __init__(self, text: str, span: Callable[[str, str], Sequence[str]]) -> None:
        self._span, self._words = span, _WORD.findall(text)
        self.names: dict[str, int] = {}

    def tree(self) -> ast.Compare:
        if len(self._words) > _MOST_WORDS:
            raise Error("it is too long; write a run of terms as sum(first:last)")
        source = []
        for index, (word, after) in enumerate(
            zip(self._words, [*self._words[1:], ""], strict=False)
        ):
            if word.lower() == "sum" and after == "(":
                source.append("sum")
            elif re.match(r"\w|\.[0-9]", word):
                source.append(f"_{index}")
            elif word in _SIGNS or word in _AS_PYTHON:
                source.append(_AS_PYTHON.get(word, word))
            else:
                raise Error(
                    f"it has {word}; a sum has only names, numbers, + - * /, brackets and sum()"
                )
        try:
            tree = ast.parse(" ".join(source), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise Error(f"it is not a whole comparison; {_SHAPE}") from None
        if not (isinstance(tree, ast.Compare) and len(tree.ops) == 1):
            raise Error(f"it is not one comparison; {_SHAPE}")
        return tree

    def _word(self, node: ast.Name) -> str:
        return str(self._words[int(node.id[1:])])

    def _named(self, first: str, last: str) -> list[int]:
        return [self.names.setdefault(name, len(self.names)) for name in self._span(first, last)]

    def steps(self, node: ast.expr) -> Iterator[Step]:
        match node:
            case ast.Name() if re.fullmatch(r"[0-9]*\.?[0-9]+", word := self._word(node)):
                yield Decimal(word)
            case ast.Name():
                yield from self._named(self._word(node), self._word(node))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                yield from [Decimal(0), *self.steps(operand), "+-"[isinstance(sign, ast.USub)]]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                yield from [*self.steps(left), *self.steps(right), _OPERATORS[type(sign)]]
            case ast.Call(ast.Name("sum"), [_, *_] as terms, []):
                yield Decimal(0)
                for term in terms:
                    yield from self._added(term)
            case _:
                raise Error("a part of it is no sum; a range belongs in sum(), as in sum(a:d)")

    def _added(self, term: ast.expr) -> Iterator[Step]:
        match term:
            case ast.BinOp(ast.Name() as first, ast.MatMult(), ast.Name() as last):
                for index in self._named(self._word(first), self._word(last)):
                    yield from (index, "+")
            case _:
                yield from [*self.steps(term), "+"]


def _parse(text: str, span: Callable[[str, str], Sequence[str]]) -> Rule:
    """`span` gives the names from one to another, and raises if there are none."""
    compiler = _Compiler(text, span)
    tree = compiler.tree()
    left, right = (tuple(compiler.steps(side)) for side in (tree.left, *tree.comparators))
    if not compiler.names:
        raise Error("it names nothing on the page")
    sign = _COMPARISONS[type(tree.ops[0])]
    return Rule(" ".join(text.split()), tuple(compiler.names), left, sign, right)


def parse_form_check(text: str, fields: Mapping[str, bool]) -> Rule:
    """`fields` says, in the template's order, which of them have a value."""
    order = list(fields)

    def span(first: str, last: str) -> list[str]:
        for name in first, last:
            if name not in fields:
                raise Error(f"there is no field named {name}{near_miss(name, order)}")
            if not fields[name]:
                raise Error(f"{name} is a picture, and has no value")
        if not (names := order[order.index(first) : order.index(last) + 1]):
            raise Error(f"{first} comes after {last}; write {last}:{first}")
        return [name for name in names if fields[name]]

    return _parse(text, span)


def parse_table_check(text: str) -> Rule:
    """Its names are all columns, as c2, or all rows, as r2."""
    ways = set()

    def span(first: str, last: str) -> list[str]:
        for name in first, last:
            if not re.fullmatch("[cr][1-9][0-9]{0,3}", name.lower()):
                raise Error(f"{name} is no column or row; write c2 for column 2, and r2 for row 2")
            ways.add(name[0].lower())
        if len(ways) > 1:
            raise Error("it has both columns and rows; give a check for each")
        if not (numbers := range(int(first[1:]), int(last[1:]) + 1)):
            raise Error(f"{first} comes after {last}; write {last}:{first}")
        return [f"{first[0].lower()}{number}" for number in numbers]

    return _parse(text, span)
