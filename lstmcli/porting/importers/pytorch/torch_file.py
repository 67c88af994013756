"""The tensors in what `torch.save` writes, in its zip format and the older one, without PyTorch."""

import functools
import io
import math
import mmap
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lstmcli.network.model import check_size
from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.number_types import BFLOAT16, decode
from lstmcli.porting.importers.obstacles import unsupported
from lstmcli.porting.importers.pytorch import checkpoint, pickles
from lstmcli.porting.importers.pytorch.checkpoint import SAVE_ALONE
from lstmcli.porting.importers.pytorch.pickles import Call
from lstmcli.porting.importers.pytorch.state_dict import StateDict

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.HalfStorage": "<f2",
    "torch.BFloat16Storage": BFLOAT16,
    "torch.LongStorage": "<i8",
    "torch.IntStorage": "<i4",
    "torch.ShortStorage": "<i2",
    "torch.CharStorage": "<i1",
    "torch.ByteStorage": "<u1",
    "torch.BoolStorage": "<b1",
    "torch.ComplexFloatStorage": "<c8",
    "torch.ComplexDoubleStorage": "<c16",
}
# What checkpoints keep beside the weights: scores, settings, versions and random states.
_ALLOWED_METADATA_TYPES = {
    "__builtin__ builtins": """bool bytearray bytes complex dict float frozenset int list long
        range set slice str tuple unicode xrange""",
    "_codecs": "encode",
    "argparse": "Namespace",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "numpy": "dtype ndarray float16 float32 float64 int32 int64 uint8",
    "numpy.core.multiarray numpy._core.multiarray": "_reconstruct scalar",
    "numpy.core.numeric numpy._core.numeric": "_frombuffer",
    "pathlib pathlib._local": "Path PosixPath PurePosixPath PureWindowsPath WindowsPath",
    "torch": """Size device bfloat16 bool complex64 complex128 float16 float32 float64 int8 int16
        int32 int64 uint8""",
    "torch.torch_version": "TorchVersion",
    "types": "SimpleNamespace",
    "uuid": "UUID",
}
_ALLOWED = frozenset([*_STORAGES, *checkpoint.TENSOR_BUILDERS]) | {
    f"{module}.{name}"
    for modules, names in _ALLOWED_METADATA_TYPES.items()
    for module in modules.split()
    for name in names.split()
}


def load_zip(archive: zipfile.ZipFile, key: str | None) -> StateDict:
    names = archive.namelist()
    folder = next(name for name in names if name.endswith("/data.pkl")).removesuffix("data.pkl")
    if f"{folder}constants.pkl" in names:
        raise unsupported("a TorchScript program", SAVE_ALONE)
    if not any(member.CRC for member in archive.infolist()):  # torch.save can leave them out
        for entry in archive.infolist():
            del entry.CRC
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
    return _state_dict(root, key, lambda storage_key: member(f"data/{storage_key}"))


def load_legacy(path: Path, key: str | None) -> StateDict:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if pickles.load(data, _ALLOWED) != _LEGACY_MAGIC:
            raise unsupported("a pickle that torch.save did not write", SAVE_ALONE)
        references: list[Call] = []
        _version, _system, root, keys = (pickles.load(data, _ALLOWED, references) for _ in range(4))
        kinds = dict(map(_storage, references))
        spans = {}
        for name in map(_text, keys):
            length = int.from_bytes(data.read(8), "little") * np.dtype(kinds[name]).itemsize
            spans[name] = slice(data.tell(), data.tell() + length)
            data.seek(length, io.SEEK_CUR)
        taken = 0

        def storage(name: str) -> bytes:
            nonlocal taken
            taken += spans[name].stop - spans[name].start
            check_size(taken)
            return data[spans[name]]

        return _state_dict(root, key, storage)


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


def _state_dict(root: Any, key: str | None, read: Callable[[str], bytes]) -> StateDict:
    chosen = checkpoint.choose(root, key)
    for call in chosen.tensors.values():
        offset, shape, strides = call.arguments[1:4]
        numbers = (offset, *shape, *strides)
        if len(numbers) > 20 or not all(type(n) is int and 0 <= n < 2**60 for n in numbers):
            raise ValueError("a tensor's offset, shape or strides are not counts")
    check_size(4 * sum(math.prod(call.arguments[2]) for call in chosen.tensors.values()))

    @functools.cache  # tensors from a GPU share one storage
    def storage(name: str, kind: str) -> Array:
        return decode(read(name), kind)

    def tensor(reference: Call, offset: int, shape: Any, strides: Any, *rest: Any) -> Array:
        data = storage(*_storage(reference))
        last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        if last >= len(data) or 0 in shape:
            raise ValueError("a tensor is empty, or runs past its storage")
        values = as_strided(data[offset:], shape, [stride * data.itemsize for stride in strides])
        # After requires_grad and the hooks come flags for what is yet to be done to the numbers.
        flags = {flag for given in rest[2:] for flag, is_set in (given or {}).items() if is_set}
        if unknown := sorted(flags - {"neg"}):
            raise unsupported(f"a tensor marked {unknown[0]}", "save a clone() of each tensor")
        return -values if flags else values

    tensors = {name: tensor(*call.arguments) for name, call in chosen.tensors.items()}
    return StateDict("PyTorch state dict", tensors, True, chosen.module_names, chosen.loose, key)
