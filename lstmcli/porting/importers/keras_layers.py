"""From Keras's description of its layers, and their arrays, to ours."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lstmcli.errors import Error
from lstmcli.porting.importers import keras_config
from lstmcli.porting.importers.draft import ADVICE, Array, Draft, check_rows
from lstmcli.porting.importers.keras_config import Config, activation, is_custom, title
from lstmcli.porting.importers.obstacles import (
    EXPORT_FROM_KERAS,
    LOOK_UP_OUTSIDE,
    RETRAIN,
    Obstacles,
    unsupported,
)

IDENTITY_AT_INFERENCE = {
    *("InputLayer", "Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout"),
    *("Dropout", "AlphaDropout", "SpatialDropout1D", "RandomFlip", "RandomRotation"),
    *("RandomTranslation", "RandomZoom", "RandomContrast", "RandomBrightness"),
}
RESHAPES = {"Reshape", "Flatten"}
ACTIVATION_LAYERS = {"Activation", "Softmax", "ReLU"}
_SUPPORTED_SETTINGS: Config = {
    **dict.fromkeys(["go_backwards", "stateful", "time_major"], False),
    **{"max_value": None, "negative_slope": 0, "threshold": 0},
    **{"axis": -1, "data_format": "channels_last"},
}
_WAYS_ROUND = {
    "Embedding": LOOK_UP_OUTSIDE,
    "Masking": "if your sequences are not padded, save the model without it",
    "stateful": "copy the weights to a model that is not stateful, and save that",
    **dict.fromkeys(["Lambda", "TFOpLambda", "TensorFlowOpLayer"], EXPORT_FROM_KERAS),
    **dict.fromkeys(["Sequential", "Functional", "Model"], "save its layers in one flat model"),
}


@dataclass
class _Chain:
    """The model as far as it has been read."""

    draft: Draft
    version: str
    has_steps: bool = True  # whether the values so far are a sequence
    left_out: list[str] = field(default_factory=list)


def check(layers: list[Config], version: str, obstacles: Obstacles) -> None:
    """Find every obstacle that the config shows, before any weights are read."""
    recurrent = [
        n for n, each in enumerate(layers) if keras_config.returns_sequences(each) is not None
    ]
    for index, layer in enumerate(layers):
        kind = layer["class_name"]
        if is_custom(layer) or ">" in kind:
            obstacles.add(f"{title(layer)}, which is custom code,", EXPORT_FROM_KERAS)
        elif kind not in _LAYERS:
            obstacles.add(title(layer), _WAYS_ROUND.get(kind, RETRAIN))
        else:
            _check_settings(layer, version, obstacles)
            is_dense = kind == "Dense" or kind in ACTIVATION_LAYERS
            if is_dense and recurrent and index < recurrent[-1] and not _is_linear(layer):
                obstacles.add(f"{title(layer)}, before a recurrent layer,")
    if recurrent and keras_config.returns_sequences(last := layers[recurrent[-1]]):
        keep_steps = {"Dense", "TimeDistributed", *ACTIVATION_LAYERS, *IDENTITY_AT_INFERENCE}
        later = [
            each for each in layers[recurrent[-1] + 1 :] if each["class_name"] not in keep_steps
        ]
        if not later:
            obstacles.add(f"an output for every step (return_sequences=True in {title(last)})")
        elif later[0]["class_name"] == "Flatten":
            obstacles.add(f"reading out every step with {title(later[0])}")


def _is_linear(layer: Config) -> bool:
    return layer["class_name"] == "Activation" and bool(layer["config"]["activation"] == "linear")


def _check_settings(layer: Config, version: str, obstacles: Obstacles) -> None:
    config = layer["config"]
    for setting, supported in _SUPPORTED_SETTINGS.items():
        if config.get(setting) not in (supported, None):
            what = f"{title(layer)} with {setting}={config[setting]}"
            obstacles.add(what, _WAYS_ROUND.get(setting, RETRAIN))
    if cell := config.get("cell"):
        if is_custom(cell):
            obstacles.add(f"{title(layer)} of a custom cell", EXPORT_FROM_KERAS)
        elif cell["class_name"] != "LSTMCell":
            obstacles.add(f"{title(layer)} of {cell['class_name']}")
        config = cell["config"]
    for setting in ("activation", "recurrent_activation"):
        with obstacles.collect():
            activation(config.get(setting), version)
    if layer["class_name"] == "Rescaling":
        numbers = config["scale"], config.get("offset", 0)
        if not all(isinstance(number, int | float) for number in numbers):
            what = f"{title(layer)}, with a scale for each feature,"
            obstacles.add(what, "save the model without it, and scale the input first")


def build(layers: list[Config], weights: list[list[Array]], version: str) -> Draft:
    """For layers in which `check` found no obstacle."""
    chain, obstacles = _Chain(Draft(f"Keras {version}"), version), Obstacles()
    for layer, arrays in zip(layers, weights, strict=True):
        if any(array.dtype.kind in "iu" for array in arrays) and "units" in layer["config"]:
            obstacles.add(f"{title(layer)}, being quantised,", "import the float model")
    obstacles.raise_any()
    for layer, arrays in zip(layers, weights, strict=True):
        _LAYERS[layer["class_name"]](chain, layer, arrays)
    draft, first = chain.draft, layers[0]["config"]
    if draft.lstms and (shape := first.get("batch_shape") or first.get("batch_input_shape")):
        check_rows(shape[1:], draft.lstms[0].inputs)
    if draft.lstms and chain.has_steps:
        raise unsupported("an output for every step (return_sequences=True in the last LSTM)")
    if chain.left_out:
        return draft.note(f"left out, as they change no value: {', '.join(chain.left_out)}")
    return draft


def _require(fits: object, layer: Config) -> None:
    if not fits:
        raise unsupported(f"{title(layer)}, where it stands,")


def _check_arrays(layer: Config, config: Config, arrays: list[Array], kernels: int) -> None:
    wanted = kernels + config.get("use_bias", True)
    if len(arrays) != wanted:
        raise Error(f"{title(layer)} has {len(arrays)} arrays of weights, not {wanted}; {ADVICE}")


def _lstm(chain: _Chain, layer: Config, arrays: list[Array]) -> None:
    _require(chain.has_steps, layer)
    config = layer["config"].get("cell", layer)["config"]
    _check_arrays(layer, config, arrays, kernels=2)
    gate = activation(config.get("recurrent_activation", "sigmoid"), chain.version)
    cell = activation(config.get("activation", "tanh"), chain.version)
    chain.draft = add_lstm(chain.draft, arrays, gate, cell)
    chain.has_steps = layer["config"].get("return_sequences", False)


def add_lstm(draft: Draft, arrays: list[Array], gate: str, cell: str) -> Draft:
    kernel, recurrent, *biases = arrays
    if is_cudnn(arrays):  # which stores two biases, and each gate's block transposed
        kernel = np.hstack([k.reshape(k.shape[::-1]).T for k in np.hsplit(kernel, 4)])
        recurrent = np.hstack([k.T for k in np.hsplit(recurrent, 4)])
        biases = np.split(biases[0], 2)
    return draft.lstm(kernel, recurrent, biases, gate, cell, cell)


def is_cudnn(arrays: list[Array]) -> bool:
    return len(arrays) == 3 and arrays[2].shape == (8 * len(arrays[1]),)


def _dense(chain: _Chain, layer: Config, arrays: list[Array]) -> None:
    _check_arrays(layer, layer["config"], arrays, kernels=1)
    name = activation(layer["config"].get("activation"), chain.version)
    chain.draft = chain.draft.dense(arrays[0], next(iter(arrays[1:]), None), name)


def _activation(chain: _Chain, layer: Config, _: list[Array]) -> None:
    given = layer["config"].get("activation", layer["class_name"].lower())
    chain.draft = chain.draft.activate(activation(given, chain.version))


def _rescaling(chain: _Chain, layer: Config, _: list[Array]) -> None:
    _require(not chain.draft.lstms, layer)
    chain.draft = chain.draft.rescale(layer["config"]["scale"], layer["config"].get("offset", 0))


def _slice(chain: _Chain, layer: Config, _: list[Array]) -> None:
    _require(chain.draft.lstms and chain.has_steps and keras_config.takes_last_step(layer), layer)
    chain.has_steps = False


def _reshape(chain: _Chain, layer: Config, arrays: list[Array]) -> None:
    if chain.draft.lstms:  # before that, the input only takes the shape that the first LSTM wants
        target, width = list(layer["config"].get("target_shape", [-1])), chain.draft.width
        if chain.has_steps:
            _require(len(target) == 2 and target[1] == width, layer)
        else:
            _require(target == [-1] or target[-1] == width, layer)
    _identity(chain, layer, arrays)


def _identity(chain: _Chain, layer: Config, _: list[Array]) -> None:
    if layer["class_name"] != "InputLayer":
        chain.left_out.append(f"{layer['class_name']} {layer['config']['name']!r}")


_LAYERS: dict[str, Callable[[_Chain, Config, list[Array]], None]] = {
    **dict.fromkeys(["LSTM", "CuDNNLSTM", "RNN"], _lstm),
    "Dense": _dense,
    **dict.fromkeys(ACTIVATION_LAYERS, _activation),
    "Rescaling": _rescaling,
    **dict.fromkeys(["GetItem", "SlicingOpLambda"], _slice),
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys(IDENTITY_AT_INFERENCE, _identity),
}
