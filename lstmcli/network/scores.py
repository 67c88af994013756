"""From a model's outputs to the scores that people see."""

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats, sigmoid, softmax
from lstmcli.network.model import Model

_TINY = np.float32(1e-30)


def logits(model: Model, outputs: Floats) -> Floats:
    """Undo a final softmax or sigmoid."""
    if model.output_activation == "softmax":
        return np.log(np.maximum(outputs, _TINY))
    if model.output_activation == "sigmoid":
        kept = np.clip(outputs, np.float32(1e-7), np.float32(1 - 1e-7))
        return np.log(kept / (1 - kept))
    return outputs


def scores(model: Model, outputs: Floats) -> Floats:
    """(..., outputs) from 0 to 1: calibrated probabilities if the model has a temperature."""
    if model.gives == "map" and model.output_activation != "softmax":  # each channel stands alone
        if model.temperature is None and "sigmoid" in model.output_activation:
            return outputs
        return sigmoid(logits(model, outputs) / np.float32(model.temperature or 1))
    if model.temperature == 1 and model.output_activation == "softmax":
        return outputs
    if model.temperature is not None:
        return softmax(logits(model, outputs) / np.float32(model.temperature))
    bounded = "sigmoid" in model.output_activation or model.output_activation == "softmax"
    return outputs if bounded else softmax(outputs)


def finite_scores(model: Model, outputs: Floats) -> Floats:
    with np.errstate(all="ignore"):
        values = scores(model, outputs)
    if not np.isfinite(values).all():
        raise Error("the model's outputs overflow; check its input scaling with `lstmcli info`")
    return values
