"""Keras weights saved alone, where only shapes and names say what the layers were."""

import re
from dataclasses import replace
from typing import NamedTuple

from lstmcli.errors import Error
from lstmcli.porting.importers.cells import Cell
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import JOINTS, Array, Draft
from lstmcli.porting.importers.keras import keras_layers
from lstmcli.porting.importers.layer_order import (
    READ_OUT_WORDS,
    Part,
    check_names,
    check_places,
    find_read_out,
    running_order,
)
from lstmcli.porting.importers.obstacles import Obstacles

SAVE_WHOLE = "save all of the model with model.save(), which records its layers"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def class_and_number(group: str) -> tuple[str, int]:
    """Keras names layers for their class, and counts them: lstm, lstm_1, and so on."""
    match = re.fullmatch(r"(.*)_(\d{1,9})", group, re.DOTALL)
    return (match[1], int(match[2])) if match else (group, 0)


_ACTIVATIONS = {*map(snake_case, keras_layers.ACTIVATION_LAYERS)}
_POOLS = {snake_case(name): read_out for name, read_out in keras_layers.GLOBAL_POOLS.items()}
_WEIGHTLESS = {
    "input",
    *_ACTIVATIONS,
    *_POOLS,
    *map(snake_case, keras_layers.IDENTITY_AT_INFERENCE | keras_layers.RESHAPES),
}
_WEIGHTED = {"lstm", "gru", "rnn", "bidirectional", "dense", "time_distributed"}
# Layers with no weights that --check can account for, by the names that Keras 2 and 3 give them.
_SKIPS = {"add", "tf.__operators__.add", "tf.math.add", "tf.__operators__.getitem"}
_REPEAT = "repeat_vector"


class KerasWeights(NamedTuple):
    arrays: dict[str, list[Array]]  # of each layer
    version: str
    # The legacy layout lists the layers by name as they run. The newer one names each for its
    # class, and keeps the order only within a class.
    in_order: bool


def read(saved: KerasWeights, choices: Choices) -> Draft:
    weights, version, in_order = saved
    weightless = _WEIGHTLESS | (_SKIPS if choices.is_checked or choices.skip is not None else set())
    weightless |= {_REPEAT} if choices.is_checked else set()
    obstacles = Obstacles()
    parts: list[Part] = []
    arrays_of: dict[str, list[Array]] = {}
    for name, arrays in weights.items():
        kind, number = class_and_number(name)
        part = _part(name if in_order else f"{kind}_{number}", arrays)
        if part and (in_order or kind in _WEIGHTED):
            parts.append(part)
            arrays_of[part.name] = arrays
        elif arrays or not (kind in weightless or name.endswith("_input")):
            obstacles.add(f"the layer {name!r}, in a file of weights alone,", SAVE_WHOLE)
        if part and kind == "time_distributed" and not (choices.readout or choices.is_checked):
            advice = (
                f"if it gives an output at every step, add --readout every-step; or {SAVE_WHOLE}"
            )
            obstacles.add(f"the layer {name!r}, with no word of the read-out,", advice)
    if not any(part.recurrent for part in parts):
        obstacles.raise_any()
        raise Error("holds no LSTM or GRU layer; import a model that has one")

    kinds = [class_and_number(name)[0] for name in weights]
    usual = next((_POOLS[kind] for kind in kinds if kind in _POOLS), "final-states")
    read_out, parts, steps = find_read_out(parts, choices, in_order, usual, "flatten" in kinds)
    check_names(parts, choices, obstacles, SAVE_WHOLE)
    if not (in_order or obstacles.found):
        parts = running_order(parts, False, SAVE_WHOLE)
    if in_order or not obstacles.found:
        _check_fit(list(weights) if in_order else [p.name for p in parts], parts, obstacles)
        check_places(parts, choices, obstacles, SAVE_WHOLE)
    obstacles.raise_any()

    draft = Draft(f"Keras {version}".strip() + " weights", steps=steps or choices.steps)
    last_recurrent = [part for part in parts if part.recurrent][-1]
    for part in parts:
        arrays = arrays_of[part.name]
        if part.recurrent:
            draft = draft.recurrent(*(_cell(each, version) for each in _directions(arrays)))
        else:
            draft = draft.dense(arrays[0], next(iter(arrays[1:]), None))
        draft = draft.read_out(read_out) if part == last_recurrent else draft
    if "softmax" in kinds[-1 if in_order else 0 :]:
        draft = draft.activate("softmax")
    absent = set() if _ACTIVATIONS & set(kinds) else {"after"}  # it would be a layer of its own
    draft = replace(draft, guessed=(JOINTS | {"gate", "cell"}) - absent)
    if version == "2.2.4-tf" and not choices.gate_activation:
        draft = draft.note(
            "TensorFlow 2.0 or 2.1 saved it; 1.13 to 1.15 write the same version, and need "
            "--gate-activation hard_sigmoid_keras2"
        )
    if not in_order:
        draft = draft.note(f"its layers run as {', '.join(part.name for part in parts)}")
    return draft.note(
        f"the file has only weights: no layer has go_backwards, and it reads out "
        f"{READ_OUT_WORDS[read_out]} (--readout)"
    )


def _directions(arrays: list[Array]) -> list[list[Array]]:
    half = len(arrays) // 2
    return [arrays[:half], arrays[half:]] if half > 1 else [arrays]


def _is_cell(arrays: list[Array]) -> bool:
    """Only the shape of its bias tells which form a GRU has."""
    ranks = [array.ndim for array in arrays]
    gates = arrays[1].shape[1] / len(arrays[1]) if ranks[:2] == [2, 2] and arrays[1].size else 0
    return (gates, ranks[2:]) in [(4, []), (4, [1]), (3, [1]), (3, [2])]


def _part(name: str, arrays: list[Array]) -> Part | None:
    if any(array.dtype.kind != "f" for array in arrays):
        return None
    if all(map(_is_cell, directions := _directions(arrays))):
        return Part(name, len(arrays[0]), sum(len(each[1]) for each in directions), recurrent=True)
    if [array.ndim for array in arrays] in ([2], [2, 1]):
        return Part(name, len(arrays[0]), arrays[0].shape[1], recurrent=False)
    return None


def _cell(arrays: list[Array], version: str) -> Cell:
    # Hard gates were the default until Keras 2.3, and in TensorFlow 1.
    is_old = re.fullmatch(r"2\.[012]\.\d+|2\.[01]\.\d+-tf", version)
    gate = "hard_sigmoid_keras2" if is_old and not keras_layers.is_cudnn(arrays) else "sigmoid"
    is_gru = arrays[1].shape[1] == 3 * len(arrays[1])
    return keras_layers.make_cell(arrays, is_gru, arrays[-1].ndim == 2, gate, "tanh")


def _check_fit(names: list[str], parts: list[Part], obstacles: Obstacles) -> None:
    """Each layer must fit the one before, an activation must follow a Dense layer, and a pooling
    the last recurrent one."""
    by_name = {part.name: part for part in parts}
    last_recurrent = [part for part in parts if part.recurrent][-1]
    before: Part | None = None
    for name in names:
        part, kind = by_name.get(name), class_and_number(name)[0]
        follows_no_dense = not before or before.recurrent
        if part and before and before.outputs != part.inputs and not obstacles.found:
            what = f"the layer {name!r}, which takes {part.inputs} values and not {before.outputs},"
            obstacles.add(what, SAVE_WHOLE)
        elif not part and kind in _ACTIVATIONS and follows_no_dense and before != parts[-1]:
            obstacles.add(f"the layer {name!r}, before any Dense layer,", SAVE_WHOLE)
        elif not part and kind in _POOLS and before != last_recurrent:
            obstacles.add(f"the layer {name!r}, where it stands,", SAVE_WHOLE)
        before = part or before
