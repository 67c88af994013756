"""The part of pickle that describes data. Nothing is imported and nothing is called: a call
comes back as a description of it."""

import pickletools
from dataclasses import dataclass
from typing import Any

from lstmcli.errors import Error

_MAX_OPCODES = 5_000_000
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "STRING", "BINSTRING", "SHORT_BINSTRING"),
    *("BINBYTES", "SHORT_BINBYTES", "BYTEARRAY8", "NONE"),
}
_COUNTS = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2}
_TO_THE_MARK = {"TUPLE", "APPENDS", "SETITEMS", "ADDITEMS", "FROZENSET"}


@dataclass(frozen=True, eq=False, repr=False)
class Call:
    name: str  # "module.function"; "persistent" for a reference to data outside the pickle
    arguments: tuple[Any, ...] = ()


def load(stream: Any, allowed: frozenset[str], references: list[Call] | None = None) -> Any:
    """The next pickle in `stream`, which may name only the functions and classes `allowed`.
    Its references to data outside it are added to `references`."""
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
        elif name in _COUNTS:
            items = [stack.pop() for _ in range(_COUNTS[name])][::-1]

        if name in _LITERALS:
            stack.append(argument)
        elif name in ("NEWTRUE", "NEWFALSE"):
            stack.append(name == "NEWTRUE")
        elif name in ("EMPTY_DICT", "EMPTY_LIST", "EMPTY_SET"):
            stack.append({} if name == "EMPTY_DICT" else [])
        elif "TUPLE" in name or name == "FROZENSET":
            stack.append(tuple(items))
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            stack[-1].extend(items)
        elif name in ("SETITEM", "SETITEMS"):
            stack[-1].update(_entries(zip(items[::2], items[1::2], strict=True)))
        elif name == "MARK":
            below.append(stack)
            stack = []
        elif name in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[len(memo) if name == "MEMOIZE" else argument] = stack[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(memo[argument])
        elif name == "GLOBAL":
            stack.append(_named(argument.replace(" ", "."), allowed))
        elif name == "STACK_GLOBAL":
            stack[-2:] = [_named(".".join(stack[-2:]), allowed)]
        elif name in ("REDUCE", "NEWOBJ"):
            stack[-2:] = [_call(stack[-2].name, stack[-1])]
        elif name == "BINPERSID":
            stack[-1] = Call("persistent", stack[-1])
            if references is not None:
                references.append(stack[-1])
        elif name == "BUILD":
            stack.pop()  # an object's attributes, which no weights are among
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ValueError(f"the pickle opcode {name}")
    return stack.pop()


def _named(name: str, allowed: frozenset[str]) -> Call:
    if name not in allowed:
        raise Error(
            f"refers to the Python code {name[:80]}, which lstmcli will not run; "
            "save the weights alone, with torch.save(model.state_dict(), FILE)"
        )
    return Call(name)


def _call(name: str, arguments: tuple[Any, ...]) -> Any:
    if not name.startswith("collections."):
        return Call(name, arguments)
    # Python 2 passed an OrderedDict its items.
    return _entries(arguments[0]) if arguments and isinstance(arguments[0], list) else {}


def _entries(pairs: Any) -> dict[str, Any]:
    """Weights have names, and hashing a key of another kind could take for ever."""
    return {key: value for key, value in pairs if isinstance(key, str)}
