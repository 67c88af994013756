"""The tensors in a safetensors file."""

from pathlib import Path

import safetensors

from lstmcli.network.model import check_size
from lstmcli.porting.importers.number_types import BFLOAT16, decode
from lstmcli.porting.importers.obstacles import Obstacles
from lstmcli.porting.importers.pytorch.state_dict import StateDict

_TYPES = {"F32": "<f4", "F64": "<f8", "F16": "<f2", "BF16": BFLOAT16, "I64": "<i8"}


def load(path: Path) -> StateDict:
    check_size(path.stat().st_size - 10**6)  # the slack is for the header
    tensors, obstacles = {}, Obstacles()
    entries = dict(safetensors.deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
    for name, entry in sorted(entries.items()):
        if entry["dtype"] in _TYPES:
            tensors[name] = decode(entry["data"], _TYPES[entry["dtype"]]).reshape(entry["shape"])
        else:
            obstacles.add(f"the type {entry['dtype']} ({name})", "save the weights as floats")
    obstacles.raise_any()
    return StateDict("safetensors", tensors, is_declared=False)
