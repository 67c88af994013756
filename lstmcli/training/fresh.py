"""Layers with their starting weights, as Keras draws them."""

import math

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Conv2D, Dense
from lstmcli.network.model import SIDE, Model, digit_labels, stack
from lstmcli.training.recipes import Recipe
from lstmcli.training.synthetic.chance import Rng


def _glorot(rng: Rng, *shape: int) -> Floats:
    limit = np.sqrt(6 / (math.prod(shape[:-2]) * sum(shape[-2:])))
    return rng.uniform(-limit, limit, shape).astype(np.float32)


def dense(rng: Rng, inputs: int, units: int, activation: str) -> Dense:
    return Dense(_glorot(rng, inputs, units), np.zeros(units, np.float32), activation)


def convolution(
    rng: Rng,
    inputs: int,
    units: int,
    size: tuple[int, int] = (3, 3),
    stride: tuple[int, int] = (1, 1),
    activation: str = "relu",
) -> Conv2D:
    kernel = _glorot(rng, *size, inputs, units)
    return Conv2D(kernel, np.zeros(units, np.float32), stride, activation)


def lstm(rng: Rng, inputs: int, units: int) -> LSTM:
    """With an orthogonal recurrent kernel, and a forget bias of 1."""
    return LSTM(
        _glorot(rng, inputs, 4 * units),
        np.linalg.qr(rng.normal(size=(4 * units, units)))[0].T.astype(np.float32),
        np.repeat(np.array([0, 1, 0, 0], np.float32), units),
    )


def digit_model(recipe: Recipe, seed: int) -> Model:
    rng, units = np.random.default_rng(seed), recipe.units
    lstms = [lstm(rng, inputs, units) for inputs in [SIDE] + [units] * (recipe.layers - 1)]
    head = dense(rng, units, recipe.outputs, recipe.activation)
    return stack(lstms, [head], digit_labels(recipe.outputs), mean=recipe.mean, std=recipe.std)
