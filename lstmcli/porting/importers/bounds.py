"""Telling when a relu can never change a value, so that a model is the same without it."""

import numpy as np

from lstmcli.network.activations import ACTIVATIONS, SOFTMAXES
from lstmcli.network.layers import Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.global_pool import GlobalPool
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import Array

_ANYTHING = np.array([[-1e30], [1e30]])  # the lowest and the highest that each feature can be


def idle_relus(model: Model) -> int:
    bounds, count = _ANYTHING, 0
    for layer in model.chain:
        bounds = _before_activation(layer, bounds).clip(*_ANYTHING)
        if activation := getattr(layer, "activation", None):
            count += activation == "relu" and bounds[0].min() >= 0
            bounds = _ANYTHING if activation in SOFTMAXES else ACTIVATIONS[activation](bounds)
    return int(count)


def _before_activation(layer: Layer, bounds: Array) -> Array:
    if isinstance(layer, Dense):
        terms = bounds[..., None] * layer.kernel  # (2, inputs, units)
        return np.asarray(np.sort(terms, axis=0).sum(axis=1) + layer.bias)
    if isinstance(layer, Scale):
        return np.sort(layer.apply(bounds), axis=0)
    if isinstance(layer, Recurrent):  # its h is what its last activation gives, times a gate
        ends = ACTIVATIONS[layer.activations[-1]](_ANYTHING)
        is_gated = "sigmoid" in layer.activations[0]
        return np.stack([np.minimum(ends[0], 0), ends[1]]) if is_gated else _ANYTHING
    return bounds if isinstance(layer, Activation | LastStep | GlobalPool) else _ANYTHING
