"""Convolution as matrix products that read the image where it lies.

With the channels last, one row of a window is a stretch of memory. Windows that overlap make no
matrix that BLAS can take, but every third window of a 3×3 kernel does. So the product is taken in
such phases, for each of the kernel's rows. Only a small image has its windows copied, since that
takes fewer calls."""

import math
from itertools import pairwise

import numpy as np

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import Conv2D

_COPIED_VALUES = 160_000  # of all the windows, at most
_PADDED_VALUES, _LEAST_ROWS = 100_000, 8  # of the input at a time
_BAND_VALUES = 24_000  # of the output at a time, which then stay in the cache
_LEAST_BAND = 768  # pixels; with fewer, BLAS spends its time on rearranging the kernel
_RUN = 8  # windows of each phase that get their bias at once, since NumPy is slow on short rows


class TunedConv2D:
    _TILE = 1  # rows of the output that are worked out together

    def __init__(self, layer: Conv2D) -> None:
        self._layer = layer
        height, width, _, units = layer.kernel.shape
        self._kernel_rows = layer.kernel.reshape(height, -1, units)
        self._phases = -(-width // layer.stride[1])
        self._run = _RUN * self._phases  # pixels
        self._bias = np.tile(layer.bias, self._run)
        self._zeros = np.zeros_like(self._bias)
        self._band = max(_BAND_VALUES // units, _LEAST_BAND) // self._run * self._run

    def apply(self, x: Floats) -> Floats:
        """(count, height, width, inputs) -> (count, rows, columns, units)."""
        layer = self._layer
        rows, columns, units = layer.output_shape(x.shape[1:])
        if len(x) * rows * columns * layer.kernel.size <= _COPIED_VALUES * units:
            return self._of_windows(self._copied_windows(x, rows, columns), (len(x), rows, columns))
        if layer.kernel.shape[:2] == layer.stride == (1, 1):
            return self._of_windows(x, (len(x), rows, columns))
        return self._in_bands(x, rows, columns)

    def _copied_windows(self, x: Floats, rows: int, columns: int) -> Floats:
        """(pixels, values)."""
        (count, height, width, inputs), (down, across) = x.shape, self._layer.stride
        tall, wide = self._layer.kernel.shape[:2]
        padded = np.zeros((count, height + tall - 1, width + wide - 1, inputs), np.float32)
        padded[:, tall // 2 :, wide // 2 :][:, :height, :width] = x
        image, row, pixel, _ = padded.strides
        shape = count, rows, columns, tall, wide * inputs
        strides = image, row * down, pixel * across, row, 4
        return np.ndarray(shape, np.float32, padded, 0, strides).reshape(-1, tall * wide * inputs)

    def _of_windows(self, windows: Floats, shape: tuple[int, int, int]) -> Floats:
        kernel, pixels = self._kernel_rows.reshape(windows.shape[-1], -1), math.prod(shape)
        y = np.empty((-(-pixels // self._run) * self._run, kernel.shape[1]), np.float32)
        y[pixels:] = 0
        np.matmul(windows, kernel, y[:pixels].reshape(*windows.shape[:-1], -1))
        self._activate(y)
        return y[:pixels].reshape(*shape, -1)

    def _in_bands(self, x: Floats, rows: int, columns: int) -> Floats:
        (count, _, width, inputs), layer, units = x.shape, self._layer, self._layer.units
        # The images lie side by side, and one's padding on the left is the next one's on the right.
        pitch = -(-(width + layer.kernel.shape[1] // 2) // layer.stride[1])
        row, step, tile = count * pitch, layer.stride[1] * inputs, self._TILE
        whole = -(-rows // tile) * tile
        y = np.empty((whole * row + self._run, units), np.float32)
        at_once = max(_LEAST_ROWS, _PADDED_VALUES // (row * step) // tile * tile)
        for first in range(0, whole, at_once):
            own = range(first, min(first + at_once, whole))
            self._fill_rows(y[first * row :], self._padded(x, own, pitch), own, row)
        return y[: rows * row].reshape(rows, count, pitch, units)[:, :, :columns].swapaxes(0, 1)

    def _fill_rows(self, y: Floats, padded: Floats, rows: range, row: int) -> None:
        """`y` (pixels, units) starts with these rows, which have `row` pixels each."""
        end = -(-len(rows) * row // self._run) * self._run
        # Half of the kernel lies over zeros in the top row, which is much of a low image.
        top = row // self._run * self._run if rows.start == 0 and row > self._band else 0
        edges = *range(0, top, self._band), *range(top, end, self._band), end
        for start, stop in pairwise(edges):
            skipped = len(self._kernel_rows) // 2 if start < top else 0
            self._fill(y[start:stop], padded, start, row, skipped)

    def _padded(self, x: Floats, rows: range, pitch: int) -> Floats:
        """(down, values), for these rows of the output. With a stride of 2 down, it has the even
        rows of `x` apart from the odd ones."""
        (count, _, width, inputs), (down, across) = x.shape, self._layer.stride
        top, left = (side // 2 for side in self._layer.kernel.shape[:2])
        shape = len(rows) + 2 * top // down, count, pitch * across, inputs
        size = shape[0] * count * shape[2] * inputs
        padded = np.zeros((down, size + (self._run * across + 2 * left) * inputs), np.float32)
        for index, plane in enumerate(padded):
            first = rows.start * down + index - top  # negative in the padding
            above = max(0, -(first // down))
            inside = plane[:size].reshape(shape)[above:, :, left : left + width]
            own = x[:, first + above * down :: down][:, : len(inside)]
            inside[: own.shape[1]] = own.swapaxes(0, 1)
        return padded

    def _fill(self, y: Floats, padded: Floats, start: int, row: int, skipped: int) -> None:
        """The outputs from pixel `start`, without the kernel's first `skipped` rows."""
        phases, down, step = self._phases, len(padded), self._layer.stride[1] * self._layer.inputs
        shape, sums = (phases, len(y) // phases, self._kernel_rows.shape[1]), np.empty_like(y)
        for index, kernel in enumerate(self._kernel_rows[skipped:], skipped):
            first = index % down * padded.shape[1] + (start + index // down * row) * step
            windows: Floats = np.ndarray(
                shape, np.float32, padded, 4 * first, (4 * step, 4 * step * phases, 4)
            )
            into = sums if index > skipped else y
            np.matmul(windows, kernel, into.reshape(-1, phases, y.shape[1]).swapaxes(0, 1))
            if index > skipped:
                y += sums
        self._activate(y)

    def _activate(self, y: Floats) -> None:
        """`y` (pixels, units) has whole runs, and gets its bias too."""
        runs = y.reshape(-1, len(self._bias))
        runs += self._bias
        if self._layer.activation == "relu":
            np.maximum(runs, self._zeros, out=runs)
        elif self._layer.activation == "sigmoid":
            np.exp(np.negative(y, y), y)
            np.divide(1, np.add(y, 1, y), y)
        elif self._layer.activation != "linear":
            y[:] = ACTIVATIONS[self._layer.activation](y)
