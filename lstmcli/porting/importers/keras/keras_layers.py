"""From Keras's description of its layers, and their arrays, to ours."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.repeat import Repeat
from lstmcli.porting.importers import cells
from lstmcli.porting.importers.cells import Cell
from lstmcli.porting.importers.draft import ADVICE, Array
from lstmcli.porting.importers.keras import keras_config
from lstmcli.porting.importers.keras.keras_chain import Chain, require
from lstmcli.porting.importers.keras.keras_config import (
    RECURRENT,
    SLICES,
    WHOLE,
    Config,
    activation,
    title,
)

IDENTITY_AT_INFERENCE = {
    *("InputLayer", "Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout"),
    *("Dropout", "AlphaDropout", "SpatialDropout1D", "RandomFlip", "RandomRotation"),
    *("RandomTranslation", "RandomZoom", "RandomContrast", "RandomBrightness"),
}
RESHAPES = {"Reshape", "Flatten"}
ACTIVATION_LAYERS = {"Activation", "Softmax", "ReLU"}
GLOBAL_POOLS = {"GlobalAveragePooling1D": "mean", "GlobalMaxPooling1D": "max"}
_POOLS = {"MaxPooling1D": MaxPool1D, "AveragePooling1D": AveragePool1D}
_SMALLEST_STD = 1e-7  # Keras's epsilon, in Normalization


def _check_arrays(layer: Config, arrays: list[Array], wanted: int) -> None:
    if len(arrays) != wanted:
        raise Error(f"{title(layer)} has {len(arrays)} arrays of weights, not {wanted}; {ADVICE}")


def _kernel_and_bias(layer: Config, arrays: list[Array]) -> tuple[Array, Array | None]:
    _check_arrays(layer, arrays, 1 + layer["config"].get("use_bias", True))
    return arrays[0], next(iter(arrays[1:]), None)


def _count_arrays(layer: Config) -> int:
    """Of a recurrent layer."""
    return 2 + bool(layer["config"].get("cell", layer)["config"].get("use_bias", True))


def _cell(layer: Config, arrays: list[Array], version: str) -> Cell:
    _check_arrays(layer, arrays, _count_arrays(layer))
    cell = layer["config"].get("cell", layer)
    config = cell["config"]
    gate = activation(config.get("recurrent_activation", "sigmoid"), version)
    candidate = activation(config.get("activation", "tanh"), version)
    is_gru = "GRU" in cell["class_name"]
    return make_cell(arrays, is_gru, bool(config.get("reset_after")), gate, candidate)


def make_cell(arrays: list[Array], is_gru: bool, reset_after: bool, gate: str, cell: str) -> Cell:
    kernel, recurrent, *biases = arrays
    if is_cudnn(arrays):  # which stores two biases, and each gate's block transposed
        gates = 3 if is_gru else 4
        kernel = np.hstack([k.reshape(k.shape[::-1]).T for k in np.hsplit(kernel, gates)])
        recurrent = np.hstack([k.T for k in np.hsplit(recurrent, gates)])
        biases, reset_after = np.split(biases[0], 2), True
    if not is_gru:
        return cells.lstm([kernel, recurrent, *biases], gate, cell, cell)
    rows = [row for bias in biases for row in np.atleast_2d(bias)]
    return cells.gru([kernel, recurrent, *rows], reset_after, gate, cell)


def is_cudnn(arrays: list[Array]) -> bool:
    return len(arrays) == 3 and arrays[2].shape == (2 * arrays[1].shape[-1],)


def _recurrent(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    draft = chain.sequence(layer)
    draft = draft.reverse() if layer["config"].get("go_backwards") else draft
    chain.draft = draft.recurrent(_cell(layer, arrays, chain.version))
    if not layer["config"].get("return_sequences"):
        chain.read_out("last-step")


def _bidirectional(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    config = layer["config"]
    forward, merge = config["layer"], config.get("merge_mode", "concat")
    split = _count_arrays(forward)
    both = (
        _cell(forward, arrays[:split], chain.version),
        _cell(config.get("backward_layer") or forward, arrays[split:], chain.version),
    )
    if forward["config"].get("return_sequences"):
        chain.draft = chain.sequence(layer).recurrent(*both, merge=merge)
    else:
        chain.draft = chain.sequence(layer).recurrent(*both)
        chain.read_out("final-states", merge)


def _time_distributed(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    inner = layer["config"]["layer"]
    chain.begin(layer)
    chain.axes, chain.is_distributed = chain.axes - 1, True
    LAYERS[inner["class_name"]](chain, inner, arrays)
    chain.axes, chain.is_distributed = chain.axes + 1, False


def _repeat(chain: Chain, layer: Config, _: list[Array]) -> None:
    require(not chain.draft.has_steps and chain.axes == 2, layer)
    chain.draft, chain.axes = chain.draft.add(Repeat(layer["config"]["n"])), 3


def _dense(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    name = activation(layer["config"].get("activation"), chain.version)
    chain.draft = chain.begin(layer).dense(*_kernel_and_bias(layer, arrays), name)


def _one(setting: Any) -> int:
    """Keras saves a length along the steps as a number, or as a list of one."""
    [length] = np.ravel(setting).tolist()
    return int(length)


def _convolution(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    config, (kernel, bias) = layer["config"], _kernel_and_bias(layer, arrays)
    dilation = _one(config.get("dilation_rate", 1))
    paddings = {"valid": (0, 0), "same": "same", "causal": (dilation * (len(kernel) - 1), 0)}
    chain.draft = chain.sequence(layer).convolve(
        kernel,
        bias,
        config.get("groups", 1),
        stride=_one(config["strides"]),
        dilation=dilation,
        padding=paddings[config["padding"]],
        activation=activation(config.get("activation"), chain.version),
    )


def _pool(chain: Chain, layer: Config, _: list[Array]) -> None:
    config = layer["config"]
    window, stride = _one(config["pool_size"]), _one(config["strides"] or config["pool_size"])
    paddings: Config = {"valid": (0, 0), "same": "same"}
    pool = _POOLS[layer["class_name"]](window, stride, paddings[config["padding"]])
    chain.draft = chain.sequence(layer).add(pool)


def _global_pool(chain: Chain, layer: Config, _: list[Array]) -> None:
    chain.sequence(layer)
    chain.read_out(GLOBAL_POOLS[layer["class_name"]])
    chain.axes += bool(layer["config"].get("keepdims"))


def _activation(chain: Chain, layer: Config, _: list[Array]) -> None:
    chain.check_last_axis(layer)
    given = layer["config"].get("activation", layer["class_name"].lower())
    if (name := activation(given, chain.version)) != "linear":
        chain.draft = chain.begin(layer).activate(name)


def _batch_normalisation(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    chain.check_last_axis(layer)
    config = layer["config"]
    has_scale, has_offset = config.get("scale", True), config.get("center", True)
    _check_arrays(layer, arrays, 2 + has_scale + has_offset)
    *learnt, mean, variance = (array.astype(float) for array in arrays)
    scale = (learnt[0] if has_scale else 1) / np.sqrt(variance + config["epsilon"])
    chain.draft = chain.begin(layer).normalise(mean, scale, learnt[-1] if has_offset else 0)


def _normalisation(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    config = layer["config"]
    if config.get("mean") is None:  # adapt() found them, and keeps its count as well
        _check_arrays(layer, arrays, 3)
    given = arrays[:2] or [keras_config.numbers(config[name]) for name in ("mean", "variance")]
    mean, std = given[0].astype(float), np.maximum(np.sqrt(given[1], dtype=float), _SMALLEST_STD)
    if config.get("axis", -1) not in (None, []):
        chain.check_last_axis(layer)
    if config.get("invert"):
        chain.draft = chain.begin(layer).normalise(0, std, mean)
    elif mean.size == std.size == 1 and not chain.draft.layers:
        chain.draft = chain.draft.rescale(1 / std, -mean / std)
    else:
        chain.draft = chain.begin(layer).normalise(mean, 1 / std, 0)


def _rescaling(chain: Chain, layer: Config, _: list[Array]) -> None:
    scale, offset = (keras_config.numbers(layer["config"].get(n, 0)) for n in ("scale", "offset"))
    require(all(n.size == math.prod(n.shape[-1:]) for n in (scale, offset)), layer)
    draft = chain.draft if scale.size == offset.size == 1 else chain.begin(layer)
    chain.draft = draft.rescale(scale.ravel(), offset.ravel())


def _slice(chain: Chain, layer: Config, _: list[Array]) -> None:
    takes_last_step = keras_config.subscripts(layer, 3) == [WHOLE, -1, WHOLE]
    require(chain.sequence(layer).layers and takes_last_step, layer)
    chain.read_out("last-step")


def _reshape(chain: Chain, layer: Config, arrays: list[Array]) -> None:
    draft, target = chain.draft, list(layer["config"].get("target_shape", [-1]))
    chain.axes = len(target) + 1
    if chain.sub_windows is not None:  # then it must make a step of each
        steps = [] if chain.is_distributed else [chain.sub_windows]
        size = math.prod(draft.shape)
        require(target in ([*steps, -1], [*steps, size], [*[-1] * len(steps), size]), layer)
        return chain.read_out("flatten")
    if chain.is_distributed:
        require(target in ([-1], [draft.width]), layer)
    elif not draft.layers:
        lengths = [length or 0 for length in chain.reshaped or [None]]
        rest = math.prod(lengths) // abs(math.prod(target)) or None
        chain.reshaped = [rest if length == -1 else length for length in target]
    elif draft.has_steps and len(target) == 1:
        return chain.read_out("flatten")
    elif draft.has_steps:
        keeps_steps = target == [draft.shape[0], -1]
        require(keeps_steps or (len(target) == 2 and target[1] == draft.width), layer)
    else:
        require(target == [-1] or target[-1] == draft.width, layer)
    _identity(chain, layer, arrays)


def _identity(chain: Chain, layer: Config, _: list[Array]) -> None:
    if layer["class_name"] != "InputLayer":
        chain.left_out.append(f"{layer['class_name']} {layer['config']['name']!r}")


LAYERS: dict[str, Callable[[Chain, Config, list[Array]], None]] = {
    **dict.fromkeys(RECURRENT, _recurrent),
    "Bidirectional": _bidirectional,
    "TimeDistributed": _time_distributed,
    "RepeatVector": _repeat,
    "Dense": _dense,
    "Conv1D": _convolution,
    **dict.fromkeys(_POOLS, _pool),
    **dict.fromkeys(GLOBAL_POOLS, _global_pool),
    **dict.fromkeys(ACTIVATION_LAYERS, _activation),
    "BatchNormalization": _batch_normalisation,
    "BatchNormalizationV1": _batch_normalisation,  # its name in TensorFlow 1.13
    "Normalization": _normalisation,
    "Rescaling": _rescaling,
    **dict.fromkeys(SLICES, _slice),
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys(IDENTITY_AT_INFERENCE, _identity),
}
