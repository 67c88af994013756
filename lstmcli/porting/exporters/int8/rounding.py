"""Rounding a kernel to 8 bits so that its products change as little as they can.

The weights of a column are rounded one after another, and those still to come make up for each
error as far as their inputs move together with its own. That is the method of GPTQ (Frantar and
others, 2022)."""

import numpy as np

from lstmcli.porting.exporters.int8.arithmetic import LARGEST, Array

_LARGEST_COLUMN = 65000  # its |weights| together, so that its sum fits in 32 bits
_MOST_WORK = 10**9  # multiply-adds for one kernel
_MOST_STEPS_TRIED = 24  # for each column, from its largest weight's being 127 downwards


def rounded(
    kernel: Array, x: Array, sum_bits: Array | int, damping: float | None
) -> tuple[Array, Array]:
    """The int8 weights and their scales, for `arithmetic.times`. `kernel` is (inputs, columns),
    per integer of its input, and `x` (rows, inputs) has such integers. More `damping` keeps each
    weight nearer its own value, for input unlike those; with None, it is just rounded."""
    sizes = np.abs(kernel)
    steps = np.maximum(sizes.max(axis=0) / 127, sizes.sum(axis=0) / _LARGEST_COLUMN)
    is_used, tries = steps > 0, min(_MOST_STEPS_TRIED, _MOST_WORK // (kernel.size * len(kernel)))
    steps = np.where(is_used, steps, 1)
    if damping and tries:
        moments, squares = x.T @ x / len(x), (x * x).mean(axis=0)
        damping = max(damping, 4 * len(kernel) / len(x))  # few rows would be fitted too well
        moments += np.diag(damping * squares + 1e-4 * squares.mean() + 1)
        weights, steps = _with_least_error(kernel, steps, moments, tries)
    else:
        weights = np.rint(kernel / steps)
    while (is_over := np.abs(weights).sum(axis=0) > _LARGEST_COLUMN).any():
        steps[is_over] *= 1.1
        weights[:, is_over] = np.rint(kernel / steps)[:, is_over]
    fractions, exponents = np.frexp(steps * is_used * 2.0**sum_bits)  # from 0.5 to 1
    bits = np.where(is_used, -1 - exponents, 1)
    multipliers = np.rint(fractions * 32768).clip(max=LARGEST) * (bits <= 30)
    scales = np.column_stack([multipliers, bits.clip(-28, 30)])
    return weights.astype(np.int8), scales.astype(np.int16)


def _with_least_error(
    kernel: Array, finest: Array, moments: Array, tries: int
) -> tuple[Array, Array]:
    spread = np.linalg.cholesky(np.linalg.inv(moments))  # a column for each error
    steps = finest * (127 / (127 - np.arange(tries)))[:, None]  # (tries, columns)
    weights = kernel[:, None] / steps  # (inputs, tries, columns)
    costs = np.zeros_like(steps)
    for index, row in enumerate(weights):
        nearest = np.rint(row).clip(-127, 127)
        error = (row - nearest) / spread[index, index]
        weights[index + 1 :] -= spread[index + 1 :, index, None, None] * error
        row[:], costs = nearest, costs + (error * steps) ** 2
    best, columns = costs.argmin(axis=0), np.arange(len(finest))
    return weights[:, best, columns], steps[best, columns]
