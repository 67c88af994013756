"""Layers of 8-bit weights and 16-bit values, which compute what their C does.

Between layers the integers travel as float64, which holds them exactly, so that the layers that
only move or compare values serve as they are."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers import global_pool, input_skip, pool1d
from lstmcli.network.layers.base import Layer, Shape, Weighted
from lstmcli.network.layers.recurrent import Recurrent, Values
from lstmcli.network.layers.sliding import Padding, Sliding
from lstmcli.porting.exporters.int8.arithmetic import (
    ACTIVATIONS,
    FINE,
    FINE_BITS,
    LARGEST_CELL,
    UNIT_BITS,
    Array,
    saturate,
    shift,
    times,
)


def _whole(x: Floats) -> Array:
    return x.astype(np.int64)


def _rounded(x: Floats) -> Floats:
    """Halves go away from zero."""
    return np.asarray(np.trunc(x + np.copysign(0.5, x)))


@dataclass(frozen=True, eq=False)
class Dense(Weighted):
    TYPE = "dense"
    WEIGHTS = "kernel", "kernel_scales", "bias"
    IS_PER_STEP = True

    kernel: Array  # (inputs, units)
    kernel_scales: Array  # (units, 2)
    bias: Array
    activation: str

    def output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], self.units

    def apply(self, x: Floats) -> Floats:
        sums = self.bias + times(x, self.kernel, self.kernel_scales)
        return ACTIVATIONS[self.activation](sums).astype(float)


@dataclass(frozen=True, eq=False)
class Conv1D(Sliding):
    """A Dense layer on each window, whose steps lie end to end."""

    TYPE = "conv1d"

    dense: Dense
    size: int
    stride: int
    dilation: int
    padding: Padding

    @property
    def taps(self) -> range:
        return range(0, self.size * self.dilation, self.dilation)

    def output_shape(self, shape: Shape) -> Shape:
        return self.dense.output_shape(super().output_shape(shape))

    def apply(self, x: Floats) -> Floats:
        return self.dense.apply(self.windows(x))


class AveragePool1D(pool1d.AveragePool1D):
    def apply(self, x: Floats) -> Floats:
        return _rounded(super().apply(x))


class MeanOfSteps(global_pool.MeanOfSteps):
    def apply(self, x: Floats) -> Floats:
        return _rounded(super().apply(x))


@dataclass(frozen=True, eq=False)
class Scale(Layer):
    TYPE = "scale"
    WEIGHTS = "multipliers", "offsets"
    IS_PER_STEP = True

    multipliers: Array
    offsets: Array  # with the half that makes the shift round
    bits: int

    def apply(self, x: Floats) -> Floats:
        return saturate((_whole(x) * self.multipliers + self.offsets) >> self.bits).astype(float)


@dataclass(frozen=True, eq=False, kw_only=True)
class InputSkip(input_skip.InputSkip):
    """Its sum is a Scale of two terms."""

    WEIGHTS = "multipliers", "skipped_multipliers", "offsets"

    multipliers: Array
    skipped_multipliers: Array
    offsets: Array
    bits: int

    def add(self, inner: Floats, skipped: Floats) -> Floats:
        sums = _whole(inner) * self.multipliers + _whole(skipped) * self.skipped_multipliers
        return saturate((sums + self.offsets) >> self.bits).astype(float)


@dataclass(frozen=True, eq=False)
class Activation(Layer):
    TYPE = "activation"
    IS_PER_STEP = True

    bits: int  # to shift by first
    activation: str

    def apply(self, x: Floats) -> Floats:
        return ACTIVATIONS[self.activation](shift(_whole(x), self.bits)).astype(float)


@dataclass(frozen=True, eq=False)
class _Cell(Recurrent):
    kernel: Array
    kernel_scales: Array
    recurrent_kernel: Array
    recurrent_kernel_scales: Array
    bias: Array
    functions: tuple[str, ...]

    @property
    def activations(self) -> tuple[str, ...]:
        return self.functions

    def zero_state(self) -> Values:
        return dict.fromkeys(self.STATES, np.zeros(self.units))

    def _sums(self, x: Floats, h: Floats) -> tuple[Array, Array]:
        """The part from the input with the bias, and the part from h."""
        from_h = times(h, self.recurrent_kernel, self.recurrent_kernel_scales)
        return self.bias + times(x, self.kernel, self.kernel_scales), from_h


@dataclass(frozen=True, eq=False)
class LSTM(_Cell):
    """c has 32 bits, with the fraction bits of g, since a long stream may keep adding to it."""

    TYPE = "lstm"
    WEIGHTS = "kernel", "kernel_scales", "recurrent_kernel", "recurrent_kernel_scales", "bias"
    STATES = "h", "c"
    MEANINGS: ClassVar[dict[str, str]] = {"c": "cell state", "h": "hidden state"}

    c_to_sum: int  # the shift from c to what its activation takes

    def step(self, x: Floats, previous: Values) -> Values:
        gate, candidate, cell = (ACTIVATIONS[name] for name in self.activations)
        i, f, g, o = np.split(np.add(*self._sums(x, previous["h"])), 4, axis=-1)
        kept = shift(FINE[self.activations[0]](f) * _whole(previous["c"]), FINE_BITS)
        c = (kept + shift(gate(i) * candidate(g), UNIT_BITS)).clip(-LARGEST_CELL, LARGEST_CELL)
        h = shift(gate(o) * cell(shift(c, self.c_to_sum)), UNIT_BITS)
        return {"h": h.astype(float), "c": c.astype(float)}


@dataclass(frozen=True, eq=False)
class GRU(_Cell):
    """Its recurrent kernel is for z and r alone."""

    TYPE = "gru"
    WEIGHTS = (*LSTM.WEIGHTS, "candidate_kernel", "candidate_kernel_scales", "recurrent_bias")
    STATES = ("h",)
    MEANINGS: ClassVar[dict[str, str]] = {"h": "hidden state"}

    candidate_kernel: Array
    candidate_kernel_scales: Array
    recurrent_bias: Array
    reset_after: bool

    def step(self, x: Floats, previous: Values) -> Values:
        gate, candidate = (ACTIVATIONS[name] for name in self.activations)
        h, split = _whole(previous["h"]), 2 * self.units
        sums, for_gates = self._sums(x, h)
        z, r = np.split(gate(sums[..., :split] + for_gates), 2, axis=-1)
        fed = h if self.reset_after else shift(r * h, UNIT_BITS)
        from_h = self.recurrent_bias + times(
            fed, self.candidate_kernel, self.candidate_kernel_scales
        )
        n = candidate(
            sums[..., split:] + (2 * ((from_h * r) >> 16) if self.reset_after else from_h)
        )
        return {"h": (n + shift(z * (h - n), UNIT_BITS)).astype(float)}
