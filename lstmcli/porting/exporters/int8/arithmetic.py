"""Fixed-point arithmetic, bit for bit as the C has it.

A value with n fraction bits stands for itself over 2**n."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Integers = NDArray[np.int64]
Function = Callable[[Integers], Integers]
SUM_BITS = 14  # the fraction bits of what a bounded activation takes
UNIT_BITS = 15  # and of what it gives
FINE_BITS = 26  # or gives as a forget gate, whose least error builds up over a long stream
LARGEST = 32767
LARGEST_TERM = 2**28  # of a sum, so that three cannot overflow
LARGEST_CELL = 2**30 - 1  # which is 32,768 times what one step can add
_ONE = 1 << FINE_BITS
SIGMOID_TABLE = np.rint(_ONE / (1 + np.exp(-np.arange(257) / 16))).astype(np.int32)


def shift(value: Integers, bits: Integers | int) -> Integers:
    """Divide by 2**bits and round. Negative bits multiply, as far as LARGEST_TERM."""
    down, up = np.maximum(bits, 1), np.maximum(np.negative(bits), 0)
    rounded: Integers = (value + (1 << (down - 1))) >> down
    if np.all(np.greater(bits, 0)):
        return rounded
    limit = LARGEST_TERM >> up
    return np.where(np.greater(bits, 0), rounded, np.clip(value, -limit, limit) << up)


def saturate(value: Integers) -> Integers:
    return np.clip(value, -LARGEST, LARGEST)


def _sigmoid(z: Integers) -> Integers:
    size = np.minimum(np.abs(z), (16 << SUM_BITS) - 1)
    low, high = (SIGMOID_TABLE[(size >> 10) + n].astype(np.int64) for n in (0, 1))
    value = low + (((high - low) * (size & 1023)) >> 10)
    return np.asarray(np.where(z < 0, _ONE - value, value))


def _hard_sigmoid(z: Integers, slope: int) -> Integers:
    line: Integers = shift(np.clip(z, -65536, 65536) * slope, 3) + _ONE // 2
    return line.clip(0, _ONE)


FINE: dict[str, Function] = {
    "tanh": lambda z: 2 * _sigmoid(2 * z) - _ONE,
    "sigmoid": _sigmoid,
    "hard_sigmoid_keras2": lambda z: _hard_sigmoid(z, 6554),
    "hard_sigmoid_keras3": lambda z: _hard_sigmoid(z, 5461),
}


def _in_16_bits(fine: Function) -> Function:
    return lambda z: saturate(shift(fine(z), FINE_BITS - UNIT_BITS))


BOUNDED = {name: _in_16_bits(fine) for name, fine in FINE.items()}
# The others keep the fraction bits that they are given.
ACTIVATIONS = BOUNDED | {"relu": lambda z: np.clip(z, 0, LARGEST), "linear": saturate}


def times(x: Array, kernel: Array, scales: Array) -> Integers:
    """x @ kernel, where each column has a multiplier over 65536 and the bits to shift by."""
    sums = (x.astype(float) @ kernel.astype(float)).astype(np.int64)  # exact, and fast
    multipliers, bits = scales.T.astype(np.int64)
    return shift((sums * multipliers) >> 16, bits)
