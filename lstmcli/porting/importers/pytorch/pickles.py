"""The part of pickle that describes data. Nothing is imported and nothing is called: a call
comes back as a description of it."""

import pickletools
from dataclasses import dataclass
from typing import Any

from lstmcli.errors import Error
from lstmcli.porting.importers.obstacles import Unsupported

_MAX_OPCODES = 5_000_000
_NO_CODE = (
    "lstmcli runs no code from a file, so save the weights alone, with "
    "torch.save(model.state_dict(), FILE)"
)
_DICTS = ("collections.OrderedDict", "collections.Counter", "collections.defaultdict")
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "STRING", "BINSTRING", "SHORT_BINSTRING"),
    *("BINBYTES", "SHORT_BINBYTES", "BYTEARRAY8", "NONE"),
}
_OPERAND_COUNTS = {
    **{"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3},
    **{"APPEND": 1, "SETITEM": 2, "STACK_GLOBAL": 2, "BUILD": 1},
}
_TO_THE_MARK = {"TUPLE", "APPENDS", "SETITEMS", "ADDITEMS", "FROZENSET"}


@dataclass(eq=False, repr=False)
class Call:
    name: str  # "module.function"; "persistent" for a reference to data outside the pickle
    arguments: tuple[Any, ...] = ()
    state: Any = None  # the attributes that the result is then given


class DictWithState(dict[str, Any]):
    """What a call to any kind of dict makes, which may have attributes too."""

    state: Any = None


def load(stream: Any, allowed: frozenset[str], references: list[Call] | None = None) -> Any:
    """The next pickle in `stream`, which may name only the functions and classes `allowed`.
    Its references to data outside it are added to `references`."""
    named: dict[str, None] = {}
    try:
        return _parse(stream, named, [] if references is None else references)
    finally:  # code that we do not know is the likelier cause of any failure to parse
        if unknown := [name[:80] for name in named if name not in allowed]:
            raise Unsupported([(f"the Python code {name}", _NO_CODE) for name in unknown])


def _parse(stream: Any, named: dict[str, None], references: list[Call]) -> Any:
    stack: list[Any] = []
    below: list[list[Any]] = []  # what each open mark hides
    memo: dict[int, Any] = {}
    items: list[Any] = []
    argument: Any
    for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        name = opcode.name
        if count > _MAX_OPCODES:
            raise Error("holds millions of Python objects; save model.state_dict() alone")
        if name in _TO_THE_MARK:
            items, stack = stack, below.pop()
        elif name in _OPERAND_COUNTS:
            items = [stack.pop() for _ in range(_OPERAND_COUNTS[name])][::-1]

        if name in _LITERALS:
            stack.append(argument)
        elif name in ("NEWTRUE", "NEWFALSE"):
            stack.append(name == "NEWTRUE")
        elif name in ("EMPTY_DICT", "EMPTY_LIST", "EMPTY_SET"):
            stack.append({} if name == "EMPTY_DICT" else [])
        elif "TUPLE" in name or name == "FROZENSET":
            stack.append(tuple(items))
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            _filled(stack, []).extend(items)
        elif name in ("SETITEM", "SETITEMS"):
            _filled(stack, {}).update(_entries(zip(items[::2], items[1::2], strict=True)))
        elif name == "MARK":
            below.append(stack)
            stack = []
        elif name in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[len(memo) if name == "MEMOIZE" else argument] = stack[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(memo[argument])
        elif name in ("GLOBAL", "STACK_GLOBAL"):
            path = argument.replace(" ", ".") if name == "GLOBAL" else ".".join(items)
            named[path] = None
            stack.append(Call(path))
        elif name in ("REDUCE", "NEWOBJ"):
            stack[-2:] = [_call(stack[-2].name, stack[-1])]
        elif name == "BINPERSID":
            stack[-1] = Call("persistent", stack[-1])
            references.append(stack[-1])
        elif name == "BUILD":
            [stack[-1].state] = items
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ValueError(f"the pickle opcode {name}")
    return stack.pop()


def _filled(stack: list[Any], empty: Any) -> Any:
    """The container on top of the stack. A call's items are kept as its last argument."""
    top = stack[-1]
    if not isinstance(top, Call):
        return top
    if not top.arguments or type(top.arguments[-1]) is not type(empty):
        top.arguments = (*top.arguments, empty)
    return top.arguments[-1]


def _call(name: str, arguments: tuple[Any, ...]) -> Any:
    if name not in _DICTS:
        return Call(name, arguments)
    # Python 2 passed an OrderedDict its items.
    has_items = arguments and isinstance(arguments[0], list)
    return DictWithState(_entries(arguments[0]) if has_items else {})


def _entries(pairs: Any) -> dict[str, Any]:
    """Weights are under names or numbers, and hashing another kind of key could take for ever."""
    return {
        str(key): value
        for key, value in pairs
        if isinstance(key, str) or (isinstance(key, int) and key.bit_length() < 64)
    }
