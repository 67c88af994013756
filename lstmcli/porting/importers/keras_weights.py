"""Keras weights saved alone, where only shapes and names say what the layers were."""

import re
from dataclasses import replace

from lstmcli.errors import Error
from lstmcli.porting.importers import keras_layers
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.layer_order import Part, check_names, running_order
from lstmcli.porting.importers.obstacles import Obstacles

SAVE_WHOLE = "if it is a plain LSTM or Dense model, save all of it with model.save()"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def class_and_number(group: str) -> tuple[str, int]:
    """Keras names layers for their class, and counts them: lstm, lstm_1, and so on."""
    match = re.fullmatch(r"(.*)_(\d{1,9})", group, re.DOTALL)
    return (match[1], int(match[2])) if match else (group, 0)


_ACTIVATIONS = {*map(snake_case, keras_layers.ACTIVATION_LAYERS)}
_WEIGHTLESS = {
    "input",
    *_ACTIVATIONS,
    *map(snake_case, keras_layers.IDENTITY_AT_INFERENCE | keras_layers.RESHAPES),
}


def read(weights: dict[str, list[Array]], version: str, in_order: bool) -> Draft:
    """`in_order` is for the legacy layout, which lists the layers by name as they run. The newer
    one names each for its class, and keeps the order only within a class."""
    obstacles = Obstacles()
    parts: dict[Part, list[Array]] = {}
    for name, arrays in weights.items():
        kind, number = class_and_number(name)
        part = _part(name if in_order else f"{kind}_{number}", arrays)
        if part and (kind != "time_distributed" if in_order else kind in ("lstm", "rnn", "dense")):
            parts[part] = arrays
        elif arrays or not (kind in _WEIGHTLESS or name.endswith("_input")):
            obstacles.add(f"the layer {name!r}, in a file of weights alone,", SAVE_WHOLE)
    order = list(parts)
    if any(part.recurrent for part in order):
        check_names(order, obstacles, SAVE_WHOLE)
        if not (in_order or obstacles.found):
            order = running_order(order, False, SAVE_WHOLE)
        if in_order or not obstacles.found:
            _check_places(list(weights) if in_order else [p.name for p in order], order, obstacles)
    elif not obstacles.found:
        raise Error("holds no LSTM layer; import a model that has one")
    obstacles.raise_any()

    draft = Draft(f"Keras {version}".strip() + " weights")
    for part in order:
        arrays = parts[part]
        if part.recurrent:
            draft = keras_layers.add_lstm(draft, arrays, _default_gate(version, arrays), "tanh")
        else:
            draft = draft.dense(arrays[0], next(iter(arrays[1:]), None))
    if "softmax" in [class_and_number(name)[0] for name in list(weights)[-1 if in_order else 0 :]]:
        draft = draft.activate("softmax")
    draft = replace(draft, guessed=frozenset({"gate", "cell", "hidden", "output"}))
    if version == "2.2.4-tf":
        draft = draft.note(
            "TensorFlow 2.0 or 2.1 saved it; 1.13 to 1.15 write the same version, and need "
            "--gate-activation hard_sigmoid_keras2"
        )
    if not in_order:
        draft = draft.note("its Dense layers come after its LSTM layers")
    return draft.note("the file has only weights: its layers run forwards, to the last step's h")


def _part(name: str, arrays: list[Array]) -> Part | None:
    ranks = [array.ndim for array in arrays]
    if any(array.dtype.kind != "f" for array in arrays):
        return None
    if ranks in ([2, 2], [2, 2, 1]) and arrays[1].shape[1] == 4 * len(arrays[1]):
        return Part(name, len(arrays[0]), len(arrays[1]), recurrent=True)
    if ranks in ([2], [2, 1]):
        return Part(name, len(arrays[0]), arrays[0].shape[1], recurrent=False)
    return None


def _check_places(names: list[str], parts: list[Part], obstacles: Obstacles) -> None:
    """Dense layers and activations must follow the LSTMs, and activations a Dense layer."""
    by_name = {part.name: part for part in parts}
    last_lstm = max(names.index(part.name) for part in parts if part.recurrent)
    first_dense = min((names.index(p.name) for p in parts if not p.recurrent), default=last_lstm)
    width = None if obstacles.found else parts[0].inputs
    for index, name in enumerate(names):
        part = by_name.get(name)
        if part and not part.recurrent and index < last_lstm:
            obstacles.add(f"the layer {name!r}, before an LSTM layer,")
        elif part and width not in (None, part.inputs) and not obstacles.found:
            what = f"the layer {name!r}, which takes {part.inputs} values and not {width},"
            obstacles.add(what, SAVE_WHOLE)
        elif not part and class_and_number(name)[0] in _ACTIVATIONS and index < first_dense:
            obstacles.add(f"the layer {name!r}, before any Dense layer,", SAVE_WHOLE)
        width = part.outputs if part else width


def _default_gate(version: str, arrays: list[Array]) -> str:
    """Hard gates were the default until Keras 2.3, and in TensorFlow 1."""
    is_old = re.fullmatch(r"2\.[012]\.\d+|2\.[01]\.\d+-tf", version)
    return "hard_sigmoid_keras2" if is_old and not keras_layers.is_cudnn(arrays) else "sigmoid"
