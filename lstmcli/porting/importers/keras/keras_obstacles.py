"""The obstacles that a Keras model's config shows, before any weights are read."""

from lstmcli.porting.importers.keras.keras_config import (
    RECURRENT,
    Config,
    activation,
    is_custom,
    title,
)
from lstmcli.porting.importers.keras.keras_layers import LAYERS
from lstmcli.porting.importers.obstacles import (
    EXPORT_FROM_KERAS,
    LOOK_UP_OUTSIDE,
    RETRAIN,
    WITHOUT_ATTENTION,
    Obstacles,
)

_NEVER_DISTRIBUTED = {*RECURRENT, "Bidirectional", "TimeDistributed", "RepeatVector"}
_HELD_BY = {"Bidirectional": RECURRENT, "TimeDistributed": LAYERS.keys() - _NEVER_DISTRIBUTED}
_SUPPORTED_SETTINGS: Config = {
    **dict.fromkeys(["time_major", "renorm"], False),
    **{"max_value": None, "negative_slope": 0, "threshold": 0, "data_format": "channels_last"},
}
_WAYS_ROUND = {
    "Embedding": LOOK_UP_OUTSIDE,
    "Masking": "if your sequences are not padded, save the model without it",
    **dict.fromkeys(["Attention", "AdditiveAttention", "MultiHeadAttention"], WITHOUT_ATTENTION),
    **dict.fromkeys(["Lambda", "TFOpLambda", "TensorFlowOpLayer"], EXPORT_FROM_KERAS),
    **dict.fromkeys(["Sequential", "Functional", "Model"], "save its layers in one flat model"),
}


def check(layers: list[Config], version: str, obstacles: Obstacles) -> None:
    for layer in layers:
        kind, config = layer["class_name"], layer["config"]
        if is_custom(layer) or ">" in kind:
            obstacles.add(f"{title(layer)}, which is custom code,", EXPORT_FROM_KERAS)
        elif kind not in LAYERS:
            obstacles.add(title(layer), _WAYS_ROUND.get(kind, RETRAIN))
        elif kind in _HELD_BY:
            held = [config[key] for key in ("layer", "backward_layer") if config.get(key)]
            for inner in held:
                if inner["class_name"] in _HELD_BY[kind] or is_custom(inner):
                    check([inner], version, obstacles)
                else:
                    obstacles.add(f"{title(layer)} of {inner['class_name']}")
            if config.get("merge_mode", "concat") is None:
                obstacles.add(f"{title(layer)} with merge_mode=None")
            if held[0]["config"].get("go_backwards"):
                obstacles.add(f"{title(layer)} of a layer with go_backwards=True")
        else:
            _check_settings(layer, version, obstacles)


def _check_settings(layer: Config, version: str, obstacles: Obstacles) -> None:
    config = layer["config"]
    for setting, supported in _SUPPORTED_SETTINGS.items():
        if config.get(setting) not in (supported, None):
            what = f"{title(layer)} with {setting}={config[setting]}"
            obstacles.add(what)
    if cell := config.get("cell"):
        if is_custom(cell):
            obstacles.add(f"{title(layer)} of a custom cell", EXPORT_FROM_KERAS)
        elif cell["class_name"] not in ("LSTMCell", "GRUCell"):
            obstacles.add(f"{title(layer)} of {cell['class_name']}")
        config = cell["config"]
    for setting in ("activation", "recurrent_activation"):
        with obstacles.collect():
            activation(config.get(setting), version)
