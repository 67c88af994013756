"""The activation functions that a layer may name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # float32 throughout, which NumPy's stubs cannot follow


def sigmoid(z: Floats) -> Floats:
    squashed: Floats = np.tanh(z / 2)
    return (1 + squashed) / 2  # equals 1 / (1 + exp(-z)), and cannot overflow


def softmax(z: Floats) -> Floats:
    powers: Floats = np.exp(z - z.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def log_softmax(z: Floats) -> Floats:
    shifted: Floats = z - z.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


SOFTMAXES = "softmax", "log_softmax"  # the activations whose values depend on one another

# Keras changed the slope of `hard_sigmoid` in version 3; PyTorch's is Keras 3's.
HARD_SIGMOID_SLOPES = {"hard_sigmoid_keras2": 0.2, "hard_sigmoid_keras3": 1 / 6}


def _hard_sigmoid(slope: float) -> Callable[[Floats], Floats]:
    return lambda z: np.clip(slope * z + 0.5, 0, 1)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": sigmoid,
    **{name: _hard_sigmoid(slope) for name, slope in HARD_SIGMOID_SLOPES.items()},
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
    "softmax": softmax,
    "log_softmax": log_softmax,
}
