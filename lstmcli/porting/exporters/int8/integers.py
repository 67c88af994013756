"""Layers of 8-bit weights and 16-bit values, computed bit for bit as their C computes them.

A value with n fraction bits stands for itself over 2**n."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Integers = NDArray[np.int64]
State = dict[str, Integers]
SUM_BITS = 12  # the fraction bits of what a bounded activation takes
UNIT_BITS = 15  # and of what it gives
LARGEST = 32767
LARGEST_TERM = 2**28  # of a sum, so that three cannot overflow
TANH_TABLE = np.rint(np.tanh(np.arange(257) / 32) * 32768).clip(max=LARGEST).astype(np.int16)


def shift(value: Integers, bits: Integers | int) -> Integers:
    """Divide by 2**bits and round. Negative bits multiply, as far as LARGEST_TERM."""
    down, up = np.maximum(bits, 1), np.maximum(np.negative(bits), 0)
    rounded: Integers = (value + (1 << (down - 1))) >> down
    if np.all(np.greater(bits, 0)):
        return rounded
    limit = LARGEST_TERM >> up
    return np.where(np.greater(bits, 0), rounded, np.clip(value, -limit, limit) << up)


def _saturate(value: Integers) -> Integers:
    return np.clip(value, -LARGEST, LARGEST)


def _tanh_of_half(z: Integers) -> Integers:
    size = np.minimum(np.abs(z), 65535)
    low, high = (TANH_TABLE[(size >> 8) + n].astype(np.int64) for n in (0, 1))
    value: Integers = np.sign(z) * (low + (((high - low) * (size & 255) + 128) >> 8))
    return value


def _hard_sigmoid(z: Integers, slope: int) -> Integers:
    return np.clip(16384 + shift(_saturate(z) * slope, 12), 0, LARGEST)


BOUNDED = {
    "tanh": lambda z: _tanh_of_half(2 * _saturate(z)),
    "sigmoid": lambda z: (_tanh_of_half(z) + 32768) >> 1,
    "hard_sigmoid_keras2": lambda z: _hard_sigmoid(z, 6554),
    "hard_sigmoid_keras3": lambda z: _hard_sigmoid(z, 5461),
}
# The others keep the fraction bits that they are given.
ACTIVATIONS = BOUNDED | {"relu": lambda z: np.clip(z, 0, LARGEST), "linear": _saturate}


class Matrix(NamedTuple):
    weights: NDArray[np.int8]  # (outputs, inputs)
    scales: NDArray[np.int16]  # (outputs, 2): a multiplier over 65536, and the bits to shift by

    def times(self, x: Integers) -> Integers:
        sums = (x.astype(float) @ self.weights.T.astype(float)).astype(np.int64)  # exact, and fast
        multipliers, bits = self.scales.T.astype(np.int64)
        return shift((sums * multipliers) >> 16, bits)


class Dense(NamedTuple):
    kernel: Matrix
    bias: NDArray[np.int32]
    activation: str

    def step(self, x: Integers, _: State) -> State:
        return {"h": ACTIVATIONS[self.activation](self.bias + self.kernel.times(x))}


class Scale(NamedTuple):
    multipliers: NDArray[np.int32]
    offsets: NDArray[np.int64]  # with the half that makes the shift round
    bits: int

    def step(self, x: Integers, _: State) -> State:
        return {"h": _saturate((x * self.multipliers + self.offsets) >> self.bits)}


class Activation(NamedTuple):
    width: int
    bits: int  # to shift by first
    activation: str

    def step(self, x: Integers, _: State) -> State:
        return {"h": ACTIVATIONS[self.activation](shift(x, self.bits))}


class LSTM(NamedTuple):
    kernel: Matrix
    recurrent_kernel: Matrix
    bias: NDArray[np.int32]
    activations: tuple[str, ...]
    g_to_c: int  # the shift from i * g to c
    c_to_sum: int  # and from c to what its activation takes

    def step(self, x: Integers, previous: State) -> State:
        gate, candidate, cell = (ACTIVATIONS[name] for name in self.activations)
        sums = self.bias + self.kernel.times(x) + self.recurrent_kernel.times(previous["h"])
        i, f, g, o = np.split(sums, 4, axis=-1)
        added = shift(gate(i) * candidate(g), self.g_to_c)
        c = _saturate(shift(gate(f) * previous["c"], UNIT_BITS) + added)
        return {"h": shift(gate(o) * cell(shift(c, self.c_to_sum)), UNIT_BITS), "c": c}


class GRU(NamedTuple):
    kernel: Matrix
    recurrent_kernel: Matrix  # for z and r
    candidate_kernel: Matrix
    bias: NDArray[np.int32]
    recurrent_bias: NDArray[np.int32]
    activations: tuple[str, ...]
    reset_after: bool

    def step(self, x: Integers, previous: State) -> State:
        gate, candidate = (ACTIVATIONS[name] for name in self.activations)
        h, sums = previous["h"], self.bias + self.kernel.times(x)
        split = 2 * h.shape[-1]
        z, r = np.split(gate(sums[..., :split] + self.recurrent_kernel.times(h)), 2, axis=-1)
        if self.reset_after:
            from_h = 2 * (((self.recurrent_bias + self.candidate_kernel.times(h)) * r) >> 16)
        else:
            from_h = self.recurrent_bias + self.candidate_kernel.times(shift(r * h, UNIT_BITS))
        n = candidate(sums[..., split:] + from_h)
        return {"h": n + shift(z * (h - n), UNIT_BITS)}


IntegerLayer = Dense | Scale | Activation | LSTM | GRU


def zero_state(layer: IntegerLayer) -> State:
    if not isinstance(layer, LSTM | GRU):
        return {}
    return dict.fromkeys("hc", np.zeros(layer.recurrent_kernel.weights.shape[1], np.int64))
