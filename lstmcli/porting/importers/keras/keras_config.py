"""What a Keras model's config says: its layers, their settings and their activations."""

from typing import Any

import numpy as np

from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.limits import MAX_LAYERS, check_count
from lstmcli.porting.importers.obstacles import EXPORT_FROM_KERAS, unsupported

Config = dict[str, Any]
RECURRENT = {"LSTM", "CuDNNLSTM", "GRU", "CuDNNGRU", "RNN"}
SLICES = {"GetItem", "SlicingOpLambda"}
WHOLE = slice(None)
_KERAS_PACKAGES = ("keras", "keras_core", "tf_keras", "tensorflow")
# Keras 3 once wrote "builtins" as the module of every function.
_LIBRARY_PACKAGES = (*_KERAS_PACKAGES, "jax", "torch", "builtins")
_ACTIVATIONS = "sigmoid, hard_sigmoid, tanh, relu, linear, softmax and log_softmax"


def title(layer: Config) -> str:
    return f"the {layer['class_name']} layer {layer['config'].get('name', '')!r}"


def is_custom(saved: Config, packages: tuple[str, ...] = _KERAS_PACKAGES) -> bool:
    """Whether a class or function is the author's own, whatever its name. An .h5 may not say."""
    package = str(saved.get("module", "keras")).partition(".")[0]
    return package not in packages or ">" in (saved.get("registered_name") or "")


def layers_of(model: Config, version: str) -> list[Config]:
    if version.startswith(("0.", "1.")):
        raise unsupported(f"Keras {version}", "load and save the model with Keras 2")
    config = model["config"]
    layers: list[Config] = config if isinstance(config, list) else config.get("layers") or []
    check_count(len(layers), MAX_LAYERS, "layers")
    if not layers or (is_subclass(model) and not _is_whole_graph(config, layers)):
        raise unsupported(f"the subclassed model {model['class_name']}", EXPORT_FROM_KERAS)
    return layers


def is_subclass(model: Config) -> bool:
    return model["class_name"] not in ("Sequential", "Functional", "Model") or is_custom(model)


def _is_whole_graph(config: Config, layers: list[Config]) -> bool:
    """Whether Keras itself listed the layers, as for a functional or Sequential model. A class's
    own get_config() may list some under the same key."""
    if not all(isinstance(layer, dict) and "class_name" in layer for layer in layers):
        return False
    return isinstance(config, list) or "output_layers" in config or bool(input_shape(layers[0]))


def input_shape(first: Config) -> list[int | None] | None:
    """That of one sample, if a model's first layer records it."""
    config = first["config"]
    if shape := config.get("batch_shape") or config.get("batch_input_shape"):
        return list(shape[1:])
    return None


def numbers(saved: Any) -> Array:
    """A setting that is a number, a list, or an array or tensor as Keras 3 saves them."""
    return np.asarray(saved["config"]["value"] if isinstance(saved, dict) else saved, float)


def subscripts(layer: Config, axes: int) -> list[Any]:
    """What a layer such as `x[:, -1]` takes of each axis, as Python's numbers and slices."""
    match layer["inbound_nodes"]:  # as Keras 3 and Keras 2 write it
        case [{"args": [_, list(saved)]}] | [[_, _, _, {"slice_spec": list(saved)}]]:
            parts = [_subscript(part) for part in saved]
        case _:
            return []
    place = parts.index(...) if ... in parts else len(parts)
    before, after = parts[:place], parts[place + 1 :]
    return [*before, *[WHOLE] * (axes - len(before) - len(after)), *after]


def _subscript(saved: Any) -> Any:
    match saved:
        case {"class_name": "__ellipsis__"}:
            return ...
        case {"class_name": "__slice__", "config": ends}:
            return _subscript(ends)
        case {"start": int() | None as start, "stop": int() | None as stop, "step": None | 1}:
            return slice(start or None, stop)
    return saved


def activation(given: Any, version: str) -> str:
    """Our name for an activation, which Keras saves as a name, a function or a layer."""
    module = ""
    if isinstance(given, dict):
        saved, module = given, given.get("module") or ""
        given = saved["config"] if saved["class_name"] == "function" else saved["class_name"]
        if is_custom(saved, _LIBRARY_PACKAGES):
            raise unsupported(f"the custom activation {given}", EXPORT_FROM_KERAS)
    if given == "hard_sigmoid":
        # Keras 3 keeps Keras 2's function too, as tf.keras.backend.hard_sigmoid.
        is_older = version < "3" or "legacy" in module or module.startswith(("tf_", "tensorflow"))
        return "hard_sigmoid_keras2" if is_older else "hard_sigmoid_keras3"
    name = {None: "linear", "softmax_v2": "softmax", "log_softmax_v2": "log_softmax"}.get(
        given, given
    )
    if name not in ("sigmoid", "tanh", "relu", "linear", "softmax", "log_softmax"):
        raise unsupported(f"the activation {name}", f"train with one of {_ACTIVATIONS}")
    return str(name)
