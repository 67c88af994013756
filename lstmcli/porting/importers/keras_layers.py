"""From Keras's description of its layers, and their arrays, to ours."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lstmcli.errors import Error
from lstmcli.porting.importers.draft import ADVICE, Array, Draft, check_rows, unsupported

Config = dict[str, Any]
_IDLE = {  # at inference
    *("InputLayer", "Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout"),
    *("Dropout", "AlphaDropout", "SpatialDropout1D", "RandomFlip", "RandomRotation"),
    *("RandomTranslation", "RandomZoom", "RandomContrast", "RandomBrightness"),
}
_LSTMS = {"LSTM", "CuDNNLSTM", "RNN"}
_RESHAPES = {"Reshape", "Flatten"}
_ACTIVATIONS = {"Activation", "Softmax", "ReLU"}
_SLICES = {"GetItem", "SlicingOpLambda"}
_KNOWN = _IDLE | _LSTMS | _RESHAPES | _ACTIVATIONS | _SLICES | {"Dense", "Rescaling"}
# The only values of these settings that we compute.
_PLAIN: Config = {
    **dict.fromkeys(["go_backwards", "stateful", "time_major"], False),
    **{"max_value": None, "negative_slope": 0, "threshold": 0},
    **{"axis": -1, "data_format": "channels_last"},
}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def listed(model: Config, version: str) -> list[Config]:
    """The layers, once it is certain that we know each and that each feeds the next."""
    if version.startswith(("0.", "1.")):
        raise unsupported(f"Keras {version}", "load and save the model with Keras 2")
    config = model["config"]
    layers: list[Config] = config if isinstance(config, list) else config.get("layers")
    if not layers:
        raise unsupported(f"the subclassed model {model['class_name']}", "export it to ONNX")
    for layer in layers:
        if layer["class_name"] not in _KNOWN:
            raise unsupported(_title(layer))
        for setting, plain in _PLAIN.items():
            if layer["config"].get(setting, plain) not in (plain, None):
                raise unsupported(f"{_title(layer)} with {setting}={layer['config'][setting]}")
    if "output_layers" in config:
        readers = [*(layer["inbound_nodes"] for layer in layers[1:]), config["output_layers"]]
        for layer, reader in zip(layers, readers, strict=True):
            sources = list(_sources(reader))
            if [name for name, _ in sources] != [layer["config"]["name"]]:
                raise unsupported(f"a model that branches or loops at {_title(layer)}")
            # With return_state, an LSTM gives its output, its last h and its last c.
            if sources[0][1] > 1:
                raise unsupported(f"reading the cell state of {_title(layer)}")
            if sources[0][1] == 1:
                layer["config"]["return_sequences"] = False
    return layers


def _title(layer: Config) -> str:
    return f"the {layer['class_name']} layer {layer['config'].get('name', '')!r}"


def _sources(node: Any) -> Iterator[tuple[str, int]]:
    """Each [layer, call, output] in a functional model's links, as (layer, output)."""
    match node:
        case [str(name), int(), int(output), *keywords]:
            yield name, output
            yield from _sources(keywords)
        case {"training": True}:
            raise unsupported("a layer called with training=True")
        case list() | dict():
            for inner in node.values() if isinstance(node, dict) else node:
                yield from _sources(inner)


def build(layers: list[Config], weights: list[list[Array]], version: str) -> Draft:
    draft, idle = Draft(f"Keras {version}"), []
    has_steps = True  # whether the values so far are a sequence
    for layer, arrays in zip(layers, weights, strict=True):
        kind, config = layer["class_name"], layer["config"]
        if kind in _LSTMS and has_steps:
            draft = _lstm(draft, layer, arrays, version)
            has_steps = config.get("return_sequences", False)
        elif kind == "Dense":
            _check_arrays(layer, config, arrays, kernels=1)
            activation = _activation(config.get("activation"), version)
            draft = draft.dense(arrays[0], next(iter(arrays[1:]), None), activation)
        elif kind in _ACTIVATIONS:
            draft = draft.activate(_activation(config.get("activation", kind.lower()), version))
        elif kind == "Rescaling" and not draft.lstms:
            scale, offset = config["scale"], config.get("offset", 0)
            if not all(isinstance(number, int | float) for number in (scale, offset)):
                raise unsupported(f"{_title(layer)}, with a scale for each feature,")
            draft = draft.rescale(scale, offset)
        elif kind in _SLICES and draft.lstms and has_steps and _takes_last_step(layer):
            has_steps = False
        elif kind in _IDLE or (kind in _RESHAPES and _keeps_rows(config, draft, has_steps)):
            idle += [] if kind == "InputLayer" else [f"{kind} {config['name']!r}"]
        else:
            raise unsupported(f"{_title(layer)}, where it stands,")
    first = layers[0]["config"]
    if draft.lstms and (shape := first.get("batch_shape") or first.get("batch_input_shape")):
        check_rows(shape[1:], draft.lstms[0].inputs)
    if draft.lstms and has_steps:
        raise unsupported("an output for every step (return_sequences=True in the last LSTM)")
    return draft.note(f"left out, as they change no value: {', '.join(idle)}") if idle else draft


def _keeps_rows(config: Config, draft: Draft, has_steps: bool) -> bool:
    if not draft.lstms:
        return True  # the input only takes the shape that the first LSTM wants
    target = list(config.get("target_shape", [-1]))
    if has_steps:
        return len(target) == 2 and target[1] == draft.width
    return target == [-1] or target[-1] == draft.width


def _takes_last_step(layer: Config) -> bool:
    """Whether the layer is `x[:, -1]` or `x[:, -1, :]`."""
    match layer["inbound_nodes"]:
        case [{"args": [_, [first, -1, *rest]]}] | [[_, _, _, {"slice_spec": [first, -1, *rest]}]]:
            whole = dict.fromkeys(["start", "stop", "step"])
            spellings = whole, {"class_name": "__slice__", "config": whole}  # Keras 2's and 3's
            return all(part in spellings for part in [first, *rest])
    return False


def _activation(given: Any, version: str) -> str:
    if isinstance(given, dict):  # a function or a layer, and not a name
        given = given["config"] if given["class_name"] == "function" else given["class_name"]
    if given == "hard_sigmoid":
        return "hard_sigmoid_keras2" if version < "3" else "hard_sigmoid_keras3"
    name = {None: "linear", "softmax_v2": "softmax"}.get(given, given)
    if name not in ("sigmoid", "tanh", "relu", "linear", "softmax"):
        known = "sigmoid, hard_sigmoid, tanh, relu, linear and softmax"
        raise unsupported(f"the activation {name}", f"lstmcli has {known}")
    return str(name)


def _check_arrays(layer: Config, config: Config, arrays: list[Array], kernels: int) -> None:
    if any(array.dtype.kind in "iu" for array in arrays):
        raise unsupported(f"{_title(layer)}, being quantised,", "import the float model")
    wanted = kernels + config.get("use_bias", True)
    if len(arrays) != wanted:
        raise Error(f"{_title(layer)} has {len(arrays)} arrays of weights, not {wanted}; {ADVICE}")


def _lstm(draft: Draft, layer: Config, arrays: list[Array], version: str) -> Draft:
    config = layer["config"]
    if layer["class_name"] == "RNN":
        if config["cell"]["class_name"] != "LSTMCell":
            raise unsupported(f"{_title(layer)} of {config['cell']['class_name']}")
        config = config["cell"]["config"]
    _check_arrays(layer, config, arrays, kernels=2)
    gate = _activation(config.get("recurrent_activation", "sigmoid"), version)
    cell = _activation(config.get("activation", "tanh"), version)
    return _add_lstm(draft, arrays, gate, cell)


def _add_lstm(draft: Draft, arrays: list[Array], gate: str, cell: str) -> Draft:
    kernel, recurrent, *biases = arrays
    if _is_cudnn(arrays):  # which stores two biases, and each gate's block transposed
        kernel = np.hstack([k.reshape(k.shape[::-1]).T for k in np.hsplit(kernel, 4)])
        recurrent = np.hstack([k.T for k in np.hsplit(recurrent, 4)])
        biases = np.split(biases[0], 2)
    return draft.lstm(kernel, recurrent, biases, gate, cell, cell)


def _is_cudnn(arrays: list[Array]) -> bool:
    return len(arrays) == 3 and arrays[2].shape == (8 * len(arrays[1]),)


def guess(weights: dict[str, list[Array]], version: str, in_order: bool) -> Draft:
    """Weights saved alone, where only shapes and names say what the layers were."""
    draft = Draft(f"Keras {version}".strip() + " weights")
    harmless = {"input", *map(snake_case, _IDLE | _RESHAPES | _ACTIVATIONS)}
    # Hard gates were the default until Keras 2.3.
    old = re.fullmatch(r"2\.[012]\.\d+", version)
    names = list(weights)
    if not in_order:  # lstm, lstm_1, ..., lstm_10, dense, dense_1
        names.sort(key=lambda name: (name.startswith("dense"), len(name), name))
    for name in names:
        arrays = weights[name]
        ranks = [array.ndim for array in arrays]
        if ranks in ([2, 2], [2, 2, 1]) and arrays[1].shape[1] == 4 * len(arrays[1]):
            gate = "hard_sigmoid_keras2" if old and not _is_cudnn(arrays) else "sigmoid"
            draft = _add_lstm(draft, arrays, gate, "tanh")
        elif ranks in ([2], [2, 1]) and draft.lstms and len(arrays[0]) == draft.width:
            draft = draft.dense(arrays[0], next(iter(arrays[1:]), None))
        elif arrays or not (re.sub(r"_\d+$", "", name) in harmless or name.endswith("_input")):
            raise unsupported(
                f"the layer {name!r}, in a file of weights alone,",
                "if it is a plain LSTM or Dense model, save all of it with model.save()",
            )
    draft = replace(draft, guessed=frozenset({"gate", "hidden", "output"}))
    return draft.note("the file has only weights: its layers run forwards, to the last step's h")
