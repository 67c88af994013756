"""Finding the model's state dict in a PyTorch checkpoint, and whatever tensors lie outside it."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from lstmcli.errors import Error
from lstmcli.porting.importers.obstacles import EXPORT_FROM_TORCH
from lstmcli.porting.importers.pytorch.pickles import Call, DictWithState
from lstmcli.porting.importers.pytorch.state_dict import LooseTensor

SAVE_ALONE = "save the weights alone, with torch.save(model.state_dict(), FILE)"
_TENSORS = ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
_PARAMETERS = ("torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state")
TENSOR_BUILDERS = (*_TENSORS, *_PARAMETERS)
_FLOAT_STORAGES = ("FloatStorage", "DoubleStorage", "HalfStorage", "BFloat16Storage")
_TOP = "."  # the path of the checkpoint itself
_MAX_PATH = 200  # characters kept of a path, which a file may nest without end


class Chosen(NamedTuple):
    tensors: dict[str, Call]
    module_names: tuple[str, ...]
    loose: tuple[LooseTensor, ...]


def choose(root: Any, key: str | None) -> Chosen:
    """`key` is a state dict's own key, or its whole path with a / between the keys."""
    values = list(_walk(root))
    found = [(path, value) for path, value in values if _is_state_dict(value)]
    if not found:
        raise Error(f"holds no state dict; {SAVE_ALONE}")
    in_a_state_dict = {id(v) for _, state in found for v in state.values() if _as_tensor(v)}
    paths = ", ".join(path[:60] for path, _ in found[:20])
    if key is not None:
        exact = [(path, value) for path, value in found if path == key]
        found = exact or [(path, value) for path, value in found if path.endswith(f"/{key}")]
        if not found:
            raise Error(f"holds no state dict under {key}; give --key one of {paths}")
    if len(found) > 1:
        raise Error(
            f"holds several state dicts (under {paths}); if one is the whole model, choose it "
            f"with --key; if they are its parts, {EXPORT_FROM_TORCH}"
        )
    [(place, state)] = found
    folder = place[: place.rfind("/") + 1]
    tensors = {name: call for name, value in state.items() if (call := _as_tensor(value))}
    loose = (
        LooseTensor(path.removeprefix(folder), shape)
        for path, value in values
        if id(value) not in in_a_state_dict and (shape := _shape_of_floats(value))
    )
    return Chosen(tensors, _module_names(state), tuple(loose))


def _walk(root: Any) -> Iterator[tuple[str, Any]]:
    """Each dict and call with its path, but none in an optimizer's state."""
    queue, seen = deque([(_TOP, root)]), set()
    while queue:
        path, value = queue.popleft()
        if isinstance(value, dict) and "param_groups" in value:
            continue
        if id(value) in seen:
            continue
        seen.add(id(value))
        prefix = "" if path == _TOP else f"{path[-_MAX_PATH:]}/"
        if isinstance(value, dict | Call):
            yield path, value
        if isinstance(value, dict):
            queue.extend((prefix + name[:_MAX_PATH], v) for name, v in value.items() if _nests(v))
        elif isinstance(value, list | tuple):
            queue.extend((f"{prefix}{n}", item) for n, item in enumerate(value) if _nests(item))
        elif isinstance(value, Call) and value.name not in TENSOR_BUILDERS:
            queue.extend((path, inner) for inner in (*value.arguments, value.state))


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list | tuple | Call)


def _as_tensor(value: Any) -> Call | None:
    if isinstance(value, Call) and value.name in _PARAMETERS:
        value = value.arguments[0]
    return value if isinstance(value, Call) and value.name in _TENSORS else None


def _is_state_dict(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    # A checkpoint's own class_weight or pos_weight is for its loss, and no module's.
    names = (name for name, item in value.items() if _as_tensor(item))
    return any(name.rpartition(".")[2] == "weight" or "weight_ih" in name for name in names)


def _shape_of_floats(value: Any) -> tuple[int, ...]:
    """The shape of a tensor or a NumPy array of floats; empty for anything else."""
    shape: Any = ()
    is_float = False
    if tensor := _as_tensor(value):
        storage_type = tensor.arguments[0].arguments[1]
        shape, is_float = tensor.arguments[2], storage_type.name.endswith(_FLOAT_STORAGES)
    elif isinstance(value, Call) and value.name.endswith(("._reconstruct", "._frombuffer")):
        shape, dtype = value.state[1:3] if value.state else value.arguments[2:0:-1]
        is_float = dtype.arguments[0] in ("f2", "f4", "f8")
    return tuple(n for n in shape[:20] if type(n) is int) if is_float else ()


def _module_names(state: dict[str, Any]) -> tuple[str, ...]:
    attributes = state.state if isinstance(state, DictWithState) else None
    return tuple((attributes or {}).get("_metadata") or ())
