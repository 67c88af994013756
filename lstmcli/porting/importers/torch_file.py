"""The tensors in what `torch.save` writes, in its zip format and the older one, without PyTorch."""

import functools
import io
import math
import mmap
import zipfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lstmcli.errors import Error
from lstmcli.network.model import check_size
from lstmcli.porting.importers import pickles
from lstmcli.porting.importers.draft import Array, unsupported
from lstmcli.porting.importers.pickles import Call
from lstmcli.porting.importers.state_dict import BFLOAT16, decode

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_SAVE_ALONE = "save the weights alone, with torch.save(model.state_dict(), FILE)"
_STORAGES = {
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.HalfStorage": "<f2",
    "torch.BFloat16Storage": BFLOAT16,
    "torch.LongStorage": "<i8",
    "torch.IntStorage": "<i4",
    "torch.ByteStorage": "<u1",
    "torch.BoolStorage": "<b1",
}
_TENSORS = ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
_PARAMETER = "torch._utils._rebuild_parameter"
# What checkpoints keep beside the weights: scores, settings and random states.
_BYSTANDERS = """
    collections.OrderedDict collections.Counter collections.defaultdict argparse.Namespace
    numpy.dtype numpy.ndarray numpy.core.multiarray.scalar numpy._core.multiarray.scalar
    numpy.core.multiarray._reconstruct numpy._core.multiarray._reconstruct _codecs.encode
    __builtin__.set __builtin__.dict __builtin__.list builtins.dict builtins.list
    pathlib.PosixPath pathlib.WindowsPath torch.device torch.Size
"""
_ALLOWED = frozenset([*_STORAGES, *_TENSORS, _PARAMETER, *_BYSTANDERS.split()])


def zip_tensors(archive: zipfile.ZipFile) -> dict[str, Array]:
    names = archive.namelist()
    folder = next(name for name in names if name.endswith("/data.pkl")).removesuffix("data.pkl")
    if f"{folder}constants.pkl" in names:
        raise unsupported("a TorchScript program", _SAVE_ALONE)
    taken = 0

    def member(name: str) -> bytes:
        nonlocal taken
        size = archive.getinfo(folder + name).file_size
        taken += size
        check_size(taken - 10**6)  # the slack is for the pickle
        with archive.open(folder + name) as file:
            return file.read(size)

    if f"{folder}byteorder" in names and member("byteorder") != b"little":
        raise unsupported("a big-endian file", "save it again on a little-endian machine")
    root = pickles.load(io.BytesIO(member("data.pkl")), _ALLOWED)
    return _tensors(root, lambda key: member(f"data/{key}"))


def legacy_tensors(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if pickles.load(data, _ALLOWED) != _LEGACY_MAGIC:
            raise unsupported("a pickle that torch.save did not write", _SAVE_ALONE)
        references: list[Call] = []
        _version, _system, root, keys = (pickles.load(data, _ALLOWED, references) for _ in range(4))
        kinds = dict(map(_storage, references))
        spans = {}
        for key in map(_text, keys):
            length = int.from_bytes(data.read(8), "little") * np.dtype(kinds[key]).itemsize
            spans[key] = slice(data.tell(), data.tell() + length)
            data.seek(length, io.SEEK_CUR)
        taken = 0

        def storage(key: str) -> bytes:
            nonlocal taken
            taken += spans[key].stop - spans[key].start
            check_size(taken)
            return data[spans[key]]

        return _tensors(root, storage)


def _text(key: Any) -> str:
    if not isinstance(key, str):
        raise ValueError("a storage's key is not text")
    return key


def _storage(reference: Call) -> tuple[str, str]:
    """The key and the type of the storage that a persistent id refers to."""
    _, kind, key, _device, _count, *view = reference.arguments
    if any(view):
        raise unsupported("a file from before PyTorch 0.4", "load and save it with a later one")
    return _text(key), _STORAGES[kind.name]


def _as_tensor(value: Any) -> Call | None:
    if isinstance(value, Call) and value.name == _PARAMETER:
        value = value.arguments[0]
    return value if isinstance(value, Call) and value.name in _TENSORS else None


def _state_dicts(root: Any) -> Iterator[tuple[str, dict[str, Call]]]:
    """Each dict of weights, however deep in a checkpoint, with the key that it is under."""
    queue, seen = deque([("the top", root)]), set()
    while queue:
        key, value = queue.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            queue.extend(value.items())
            tensors = {name: call for name in value if (call := _as_tensor(value[name]))}
            if any(name.endswith("weight") or "weight_ih" in name for name in tensors):
                yield key, tensors
        elif isinstance(value, list | tuple):
            queue.extend((key, item) for item in value)


def _tensors(root: Any, read: Callable[[str], bytes]) -> dict[str, Array]:
    found = list(_state_dicts(root))
    if len(found) != 1:
        keys = ", ".join(key[:40] for key, _ in found[:5])
        what = f"several state dicts (under {keys})" if found else "no state dict"
        raise Error(f"holds {what}; {_SAVE_ALONE}")
    calls = found[0][1]
    for call in calls.values():
        offset, shape, strides = call.arguments[1:4]
        numbers = (offset, *shape, *strides)
        if len(numbers) > 20 or not all(type(n) is int and 0 <= n < 2**60 for n in numbers):
            raise ValueError("a tensor's offset, shape or strides are not counts")
    check_size(4 * sum(math.prod(call.arguments[2]) for call in calls.values()))

    @functools.cache  # tensors from a GPU share one storage
    def storage(key: str, kind: str) -> Array:
        return decode(read(key), kind)

    def tensor(reference: Call, offset: int, shape: Any, strides: Any, *_: Any) -> Array:
        data = storage(*_storage(reference))
        last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        if last >= len(data) or 0 in shape:
            raise ValueError("a tensor is empty, or runs past its storage")
        return as_strided(data[offset:], shape, [stride * data.itemsize for stride in strides])

    return {name: tensor(*call.arguments) for name, call in calls.items()}
