"""Recurrent layers from arrays in Keras's layout, with the two biases that some sources keep."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Recurrent
from lstmcli.network.layers.gru import GRU


class Cell(NamedTuple):
    layer: Recurrent
    second_bias: Floats  # the part of `bias` that the source kept apart, which a port may forget


def lstm(arrays: Sequence[NDArray[Any]], *activations: str) -> Cell:
    """`arrays` are the kernel, the recurrent kernel, and no bias, one or two."""
    first, second = _biases(arrays)
    return Cell(LSTM(arrays[0], arrays[1], first + second, *activations), second)


def gru(arrays: Sequence[NDArray[Any]], reset_after: bool, *activations: str) -> Cell:
    first, second = _biases(arrays)
    is_candidate = np.arange(len(second)) >= 2 * len(arrays[1])
    of_gates = np.where(is_candidate, 0, second)
    biases = first + of_gates, second[is_candidate]
    return Cell(GRU(arrays[0], arrays[1], *biases, reset_after, *activations), of_gates)


def _biases(arrays: Sequence[NDArray[Any]]) -> tuple[Floats, Floats]:
    _, recurrent, *biases = arrays
    zeros = np.zeros(recurrent.shape[1:], np.float32)
    first, second = (np.asarray(bias, np.float32) for bias in [*biases, zeros, zeros][:2])
    if first.shape != second.shape or first.ndim != 1:
        raise Error(f"a recurrent layer's bias does not fit its {len(recurrent)} units")
    return first, second
