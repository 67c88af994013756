"""From PyTorch's named tensors to layers. A state dict has the weights, but not `forward()`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.lstm import reorder_gates
from lstmcli.network.layers.scale import Scale
from lstmcli.porting.importers import cells
from lstmcli.porting.importers.cells import Cell
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import JOINTS, Array, Draft
from lstmcli.porting.importers.layer_order import (
    READ_OUT_WORDS,
    Part,
    check_names,
    check_places,
    find_read_out,
    running_order,
    words,
)
from lstmcli.porting.importers.limits import MAX_LAYERS, check_count
from lstmcli.porting.importers.obstacles import (
    EXPORT_FROM_TORCH,
    LOOK_UP_OUTSIDE,
    RETRAIN,
    WITHOUT_ATTENTION,
    Obstacles,
)

Weights = dict[str, Array]  # one module's, by the last part of their keys
_RECURRENT_KEY = re.compile(
    r"(.*?)((?:weight|bias)_(?:ih|hh|hr)(?:_l\d+)?(?:_reverse)?)", re.DOTALL
)
_EPSILON = 1e-5  # BatchNorm1d's default
_POOLING = {"pool", "pooling", "avgpool", "maxpool", "gap"}
# Words in the names of modules that have no weights, and yet change the outputs.
_WEIGHTLESS_LAYERS = {
    *(*_POOLING, "attention", "attn", "norm", "layernorm"),
    *("gelu", "elu", "selu", "silu", "swish", "mish", "leaky", "leakyrelu", "lrelu", "softplus"),
}
_WEIGHTLESS_ACTIVATIONS = {"tanh", "sigmoid", "softmax", "logsoftmax", "act", "activation"}
# Words in the names of what a checkpoint keeps about its training, and not to run the model.
_TRAINING_RECORDS = {
    *("loss", "losses", "acc", "accuracy", "metric", "metrics", "history", "confusion", "logits"),
    *("pred", "preds", "predictions", "labels", "targets", "sample", "samples", "example"),
    *(
        "class",
        "pos",
        "mean",
        "std",
        "min",
        "max",
        "scaler",
        "ema",
        "shadow",
        "train",
        "val",
        "test",
    ),
}
_WAYS_ROUND = {
    "": EXPORT_FROM_TORCH,
    "a pruned or reparametrised layer": EXPORT_FROM_TORCH,
    "a convolution": f"a state dict lacks its stride and padding, so {EXPORT_FROM_TORCH}",
    "attention": WITHOUT_ATTENTION,
    "a quantised layer": "import the float model",
    "an embedding": LOOK_UP_OUTSIDE,
}
_READ_OUT = (
    "give --readout final-states if forward() joins the two directions' h_n, --readout last-step "
    "if it takes out[:, -1], or --readout every-step"
)
_IF_LOOSE = f"if forward() uses it, {EXPORT_FROM_TORCH}; if not, name the state dict with --key"


class LooseTensor(NamedTuple):
    """A tensor of floats that a checkpoint keeps outside its state dict."""

    name: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class StateDict:
    format: str
    tensors: dict[str, Array]
    is_declared: bool  # whether the keys keep the order in which the modules were made
    module_names: tuple[str, ...] = ()  # of every module, with weights or not, if recorded
    loose: tuple[LooseTensor, ...] = ()
    key: str | None = None  # under which the user said that the whole model is


def read(state: StateDict, choices: Choices) -> Draft:
    modules = _modules(state.tensors)
    check_count(len(modules), MAX_LAYERS, "modules")
    lstm_inputs = {tensor.shape[-1] for key, tensor in state.tensors.items() if "weight_ih" in key}
    kinds = {name: _kind(name, weights, lstm_inputs) for name, weights in modules.items()}
    if not lstm_inputs:
        raise Error(
            "holds no weights of an nn.LSTM or nn.GRU (weight_ih_l0); import a model that has one"
        )
    parts = [part for name in modules if (part := _part(name, modules[name], kinds[name]))]
    weightless = _weightless_modules(state)

    obstacles = Obstacles()
    for name, kind in kinds.items():
        if kind not in _LAYERS:
            obstacles.add(
                f"{kind} ({name})" if kind else f"the tensor {name}", _WAYS_ROUND.get(kind, RETRAIN)
            )
    if not parts:  # then every module is an obstacle already
        obstacles.raise_any()
    check_names(parts, choices, obstacles, EXPORT_FROM_TORCH)
    _check_repeats({part.name: modules[part.name] for part in parts}, obstacles)
    for name in weightless:
        own = words(name.rpartition(".")[2]) & _WEIGHTLESS_LAYERS
        if own - (_POOLING if choices.is_checked or choices.readout in ("mean", "max") else set()):
            obstacles.add(f"{name}, a layer with no weights,", EXPORT_FROM_TORCH)
    for name, weights in modules.items():
        if _is_bidirectional(weights) and not (choices.readout or choices.is_checked):
            obstacles.add(f"a bidirectional layer ({name}) with no word of its read-out", _READ_OUT)
    if not obstacles.found:  # a layer that we cannot size would make the others seem not to fit
        read_out, parts, steps = find_read_out(parts, choices, state.is_declared, "last-step")
        with obstacles.collect():
            parts = running_order(parts, state.is_declared, EXPORT_FROM_TORCH)
            check_places(parts, choices, obstacles, EXPORT_FROM_TORCH)
            _check_normalisations(parts, obstacles)
    _check_loose(state, parts, obstacles)
    obstacles.raise_any()

    draft = Draft(state.format, steps=steps or choices.steps, guessed=JOINTS)
    last_recurrent = [part for part in parts if part.recurrent][-1]
    for part in parts:
        draft = _LAYERS[kinds[part.name]](draft, modules[part.name])
        draft = draft.read_out(read_out) if part == last_recurrent else draft
    order = ", ".join(
        p.name + suffix for p in parts for suffix in _suffixes(modules[p.name]) or [""]
    )
    draft = draft.note(
        f"forward() runs {order} from a zero state, and reads out {READ_OUT_WORDS[read_out]}"
    )
    if state.is_declared and [part.name for part in parts] != list(modules):
        draft = draft.note("that order comes from the shapes, as the file's own could not run")
    named = [name for name in weightless if words(name) & _WEIGHTLESS_ACTIVATIONS]
    if named and not choices.is_checked:
        draft = draft.note(
            f"its modules with no weights ({', '.join(named)}) add nothing to the activations "
            "above (--hidden-activation, --output-activation)"
        )
    if state.key is not None:
        draft = draft.note(f"the state dict under {state.key} is the whole model (--key)")
    if state.loose:
        names = ", ".join(list(dict.fromkeys(tensor.name for tensor in state.loose))[:10])
        draft = draft.note(f"the checkpoint's other tensors are not weights: {names}")
    return draft


def _modules(tensors: dict[str, Array]) -> dict[str, Weights]:
    modules: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        name, _, last = key.rpartition(".")
        if match := _RECURRENT_KEY.fullmatch(key):
            name, last = match[1].rstrip(".") or "lstm", match[2]
        elif match := re.fullmatch(r"(.*?)\.?(weight|bias)", key, re.DOTALL):
            name, last = match[1] or "linear", match[2]
        elif not last.startswith(("running_", "num_batches", "weight_")):
            name = key  # a tensor that stands alone
        modules.setdefault(name, {})[last] = tensor
    return modules


def _suffixes(weights: Weights) -> list[str]:
    """What ends the keys of each layer of a recurrent module: _l0, _l1, or nothing in a cell."""
    if "weight_ih" in weights:
        return [""]
    return [f"_l{n}" for n in range(sum(bool(re.fullmatch(r"weight_ih_l\d+", k)) for k in weights))]


def _kind(name: str, weights: Weights, lstm_inputs: set[int]) -> str:
    """What a module is, by its keys and shapes; empty for a tensor that is no known module's."""
    if suffixes := _suffixes(weights):
        return _recurrent_kind(name, weights, suffixes)
    if "running_mean" in weights:
        return "batch normalisation"
    if name.endswith("in_proj_"):  # nn.MultiheadAttention's
        return "attention"
    if any(key.startswith("weight_") for key in weights):
        return "a pruned or reparametrised layer"
    if "weight" not in weights:
        return ""
    if (rank := weights["weight"].ndim) != 2:
        return "a convolution" if rank > 2 else "a normalisation"
    if any(tensor.dtype.kind != "f" for tensor in weights.values()):
        return "a quantised layer"
    could_be_table = "bias" not in weights and weights["weight"].shape[1] in lstm_inputs
    return "an embedding" if could_be_table and "emb" in name.lower() else "a Linear"


def _recurrent_kind(name: str, weights: Weights, suffixes: list[str]) -> str:
    if any(key.startswith("weight_hr") for key in weights):
        return "an LSTM with a projection"
    forward = {key for key in weights if not key.endswith("_reverse")}
    kernels, biases = (
        {f"{role}_{source}{suffix}" for source in ("ih", "hh") for suffix in suffixes}
        for role in ("weight", "bias")
    )
    if forward - kernels - biases:
        return "a pruned or reparametrised layer"
    backward = {key.removesuffix("_reverse") for key in weights.keys() - forward}
    if forward not in (kernels, kernels | biases) or backward not in (set(), forward):
        raise Error(f"{name} lacks some of its weights; save the whole state dict")
    if any(tensor.dtype.kind != "f" for tensor in weights.values()):
        return "a quantised layer"
    rows, units = weights[f"weight_hh{suffixes[0]}"].shape
    return "a plain RNN" if rows == units else "an LSTM or GRU"


def _is_bidirectional(weights: Weights) -> bool:
    return any(key.endswith("_reverse") for key in weights)


def _part(name: str, weights: Weights, kind: str) -> Part | None:
    if suffixes := _suffixes(weights):
        first = weights.get(f"weight_ih{suffixes[0]}", np.empty((0, 0)))
        last = weights.get(f"weight_hh{suffixes[-1]}", np.empty((0, 0)))
        outputs = last.shape[1] * (1 + _is_bidirectional(weights))
        return Part(name, first.shape[1], outputs, recurrent=True)
    if kind == "batch normalisation":
        width = len(weights["running_mean"])
        return Part(name, width, width, recurrent=False, normalises=True)
    if kind == "a Linear":
        outputs, inputs = weights["weight"].shape
        return Part(name, inputs, outputs, recurrent=False)
    return None


def _weightless_modules(state: StateDict) -> list[str]:
    paths = [key.split(".") for key in state.tensors]
    # By their last part, since whoever saved the dict may have cut a prefix from its keys.
    with_weights = {piece for path in paths for piece in path}
    names = [name for name in state.module_names if name.rpartition(".")[2] not in with_weights]
    return [name for name in names if name]


def _check_repeats(modules: dict[str, Weights], obstacles: Obstacles) -> None:
    """A module that the model holds under two names is saved under both, and may run once."""
    seen: dict[int, str] = {}
    for name, weights in modules.items():
        first = seen.setdefault(hash(tuple(w.tobytes() for w in weights.values())), name)
        if first != name:
            obstacles.add(f"{name}, which has the very weights of {first},", EXPORT_FROM_TORCH)


def _check_normalisations(parts: list[Part], obstacles: Obstacles) -> None:
    """Between two Linear layers, only the numbers in a Sequential show that it comes before the
    activation."""
    for before, part, _ in zip(parts, parts[1:], parts[2:], strict=False):
        if part.normalises and not before.recurrent:
            stem, dot, number = before.name.rpartition(".")
            if not (number.isdecimal() and part.name == f"{stem}{dot}{int(number) + 1}"):
                what = f"{part.name}, which could come before or after an activation,"
                obstacles.add(what, EXPORT_FROM_TORCH)


def _check_loose(state: StateDict, parts: list[Part], obstacles: Obstacles) -> None:
    if state.key is not None:
        return
    widths = {width for part in parts for width in (part.inputs, part.outputs)}
    for name, shape in state.loose:
        fits = widths & set(shape[-2:]) - {1}
        if fits and not words(name) & _TRAINING_RECORDS:
            what = f"the tensor {name}, which is outside the state dict but fits the model,"
            obstacles.add(what, _IF_LOOSE)


def _cell(weights: Weights, suffix: str) -> Cell:
    keys = (f"{role}_{source}{suffix}" for role in ("weight", "bias") for source in ("ih", "hh"))
    arrays = [weights[key].T for key in keys if key in weights]
    if arrays[1].shape[1] != 3 * len(arrays[1]):
        return cells.lstm(arrays)
    return cells.gru([reorder_gates(array, "rzn", GRU.GATES) for array in arrays], True)


def _add_recurrent(draft: Draft, weights: Weights) -> Draft:
    directions = ["", "_reverse"] if _is_bidirectional(weights) else [""]
    for suffix in _suffixes(weights):
        draft = draft.recurrent(*(_cell(weights, suffix + each) for each in directions))
    return draft


def _add_linear(draft: Draft, weights: Weights) -> Draft:
    return draft.dense(weights["weight"].T, weights.get("bias"))


def _add_batch_normalisation(draft: Draft, weights: Weights) -> Draft:
    scale = weights.get("weight", 1) / np.sqrt(weights["running_var"].astype(float) + _EPSILON)
    draft = draft.add(Scale(weights["running_mean"], scale, weights.get("bias", 0 * scale)))
    note = f"batch normalisation is over the features, with an eps of {_EPSILON:g}"
    return draft if note in draft.notes else draft.note(note)


_LAYERS: dict[str, Callable[[Draft, Weights], Draft]] = {
    "an LSTM or GRU": _add_recurrent,
    "a Linear": _add_linear,
    "batch normalisation": _add_batch_normalisation,
}
