"""From PyTorch's named tensors to layers. A state dict has the weights, but not `forward()`."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.model import check_size
from lstmcli.porting.importers.draft import Array, Draft, unsupported

BFLOAT16 = "<u2"  # NumPy has no such type, so this one stands for it
_SAFETENSORS_TYPES = {"F32": "<f4", "F64": "<f8", "F16": "<f2", "BF16": BFLOAT16, "I64": "<i8"}
_KEY = re.compile(r"(.*?)(weight|bias)(?:_(ih|hh)(_l\d+)?)?", re.DOTALL)
_SIGNS = {
    "_reverse": "a bidirectional layer",
    "weight_hr_l": "an LSTM with a projection",
    "running_mean": "batch normalisation",
}


class _Module(NamedTuple):
    name: str
    kernels: list[Array]  # (inputs, outputs): one for a Linear, two for an LSTM
    biases: list[Array]

    @property
    def inputs(self) -> int:
        return len(self.kernels[0])

    @property
    def units(self) -> int:
        return int(self.kernels[0].shape[1]) // (4 if len(self.kernels) == 2 else 1)


def decode(data: bytes, kind: str) -> Array:
    values = np.frombuffer(data, kind)
    # A bfloat16 is the top half of a float32.
    return (values.astype(np.uint32) << 16).view(np.float32) if kind == BFLOAT16 else values


def safetensors_tensors(path: Path) -> dict[str, Array]:
    import safetensors

    check_size(path.stat().st_size - 10**6)  # the slack is for the header
    tensors = {}
    # The format forgets the modules' order, so fc2 goes before fc10 by its number.
    entries = safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    for name, entry in sorted(entries, key=lambda item: _padded(item[0])):
        if entry["dtype"] not in _SAFETENSORS_TYPES:
            raise unsupported(f"the type {entry['dtype']} ({name})", "save the weights as floats")
        values = decode(entry["data"], _SAFETENSORS_TYPES[entry["dtype"]])
        tensors[name] = values.reshape(entry["shape"])
    return tensors


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def read(format: str, tensors: dict[str, Array]) -> Draft:
    modules = _modules(tensors)
    lstms = [module for module in modules if len(module.kernels) == 2]
    if not lstms:
        raise Error("holds no weights of an nn.LSTM (weight_ih_l0); import a model that has one")
    fed = {module.units for module in lstms}
    first = next((module for module in lstms if module.inputs not in fed), lstms[0])
    lstms = _in_order(lstms, first.inputs)
    linears = _in_order([m for m in modules if len(m.kernels) == 1], lstms[-1].units)

    draft = Draft(format, guessed=frozenset({"hidden", "output"}))
    for module in lstms:
        draft = draft.lstm(module.kernels[0], module.kernels[1], module.biases)
    for module in linears:
        draft = draft.dense(module.kernels[0], next(iter(module.biases), None))
    order = ", ".join(module.name for module in lstms + linears)
    return draft.note(f"forward() runs {order} from a zero state, and reads out the last step")


def _modules(tensors: dict[str, Array]) -> list[_Module]:
    for sign, what in _SIGNS.items():
        if key := next((key for key in tensors if sign in key), None):
            raise unsupported(f"{what} ({key})")
    grouped: dict[str, dict[str, Array]] = {}
    for key, tensor in tensors.items():
        if not (match := _KEY.fullmatch(key)) or tensor.dtype.kind != "f":
            raise unsupported(f"the tensor {key}, which is no weight of an LSTM or a Linear,")
        prefix, kind, part, layer = match.groups("")
        name = (prefix.rstrip(".") or "lstm") + layer
        grouped.setdefault(name, {})[f"{kind} {part}".strip()] = tensor
    return [_module(name, parts) for name, parts in grouped.items()]


def _module(name: str, parts: dict[str, Array]) -> _Module:
    if set(parts) in ({"weight"}, {"weight", "bias"}):
        if (rank := parts["weight"].ndim) != 2:
            raise unsupported(f"{'a convolution' if rank > 2 else 'a normalisation'} ({name})")
        return _Module(name, [parts["weight"].T], [parts["bias"]] if "bias" in parts else [])
    kernels, biases = ["weight ih", "weight hh"], ["bias ih", "bias hh"]
    if set(parts) not in ({*kernels}, {*kernels, *biases}):
        raise Error(f"{name} lacks some of its weights; save the whole state dict")
    rows, units = parts["weight hh"].shape
    if rows in (units, 3 * units):
        raise unsupported(f"{'a plain RNN' if rows == units else 'a GRU'} ({name})")
    return _Module(name, [parts[k].T for k in kernels], [parts[b] for b in biases if b in parts])


def _in_order(modules: list[_Module], width: int) -> list[_Module]:
    """The modules in an order in which each fits the one before: the file's, if that does."""
    widths = [width, *(module.units for module in modules)]
    if [module.inputs for module in modules] == widths[:-1]:
        return modules
    # One that keeps the width must run before one that leaves it.
    waiting = sorted(modules, key=lambda module: module.inputs != module.units)
    ordered = []
    while waiting:
        index = next((n for n, module in enumerate(waiting) if module.inputs == width), None)
        if index is None:
            stray = waiting[0]
            raise unsupported(f"{stray.name}, which takes {stray.inputs} values and not {width},")
        ordered.append(waiting.pop(index))
        width = ordered[-1].units
    return ordered
