"""A 3×3 convolution in half the multiplications, by Winograd's F(4, 3) down the rows.

Four rows of the output need six of the input. Those are mixed into six others, each of which meets
one mix of the kernel's rows, and the six products are mixed back into four. That is six products
in place of twelve. See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks"."""

import math
from itertools import product

import numpy as np

from lstmcli.engine.tuned_conv2d import TunedConv2D
from lstmcli.network.activations import Floats
from lstmcli.network.layers import Conv2D

_POINTS = 1, -1, 0, 0.5, -2  # and infinity; these lose less to rounding than 0, ±1 and ±2 do
_BAND_VALUES, _LEAST_BAND = 10_000, 200  # of one product, and its pixels
_TILES_ALONG = 128  # of a line at a time
_FEWEST_INPUTS = 16  # with fewer, the mixing costs more than it saves


def _powers(terms: int) -> Floats:
    """(6, terms): from a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_MIX = np.ascontiguousarray(np.linalg.inv(_powers(6)).T, np.float32)
_UNMIX = np.ascontiguousarray(_powers(4).T, np.float32)


class WinogradConv2D(TunedConv2D):
    _TILE = 4

    @staticmethod
    def suits(layer: Conv2D) -> bool:
        return (layer.kernel.shape[:2], layer.stride, layer.activation) == ((3, 3), (1, 1), "relu")

    def __init__(self, layer: Conv2D) -> None:
        super().__init__(layer)
        mixed = _powers(3).astype(np.float32) @ layer.kernel.reshape(3, -1)
        self._kernels = mixed.reshape(6, 1, -1, layer.units)
        self._band = max(_BAND_VALUES // layer.units, _LEAST_BAND)

    def _fill_rows(self, y: Floats, padded: Floats, rows: range, row: int) -> None:
        inputs, units, tiles = self._layer.inputs, self._layer.units, len(rows) // 4
        # Each tile's rows, with the two pixels after them that their last windows reach.
        shape, strides = (tiles, 6, (row + 2) * inputs), (16 * row * inputs, 4 * row * inputs, 4)
        x: Floats = np.ndarray(shape, np.float32, padded, 0, strides)
        y = y[: len(rows) * row].reshape(tiles, 4, row * units)
        down, across = max(1, self._band // row), math.ceil(row / math.ceil(row / self._band))
        for top, left in product(range(0, tiles, down), range(0, row, across)):
            self._fill_tiles(
                y[top : top + down, :, left * units : (left + across) * units],
                x[top : top + down, :, left * inputs : (left + across + 2) * inputs],
            )

    def _fill_tiles(self, y: Floats, x: Floats) -> None:
        """`y` (tiles, 4, values) from `x` (tiles, 6, values)."""
        inputs, units, (tiles, _, length) = self._layer.inputs, self._layer.units, x.shape
        used = tiles * length
        pixels = -(-used // inputs // self._run) * self._run
        mixed = np.empty((6, (pixels + 2) * inputs), np.float32)
        mixed[:, used:] = 0
        np.matmul(_MIX, x, mixed[:, :used].reshape(6, tiles, length).swapaxes(0, 1))
        strides = mixed.strides[0], 4 * inputs, 12 * inputs, 4
        windows: Floats = np.ndarray((6, 3, pixels // 3, 3 * inputs), np.float32, mixed, 0, strides)
        products = np.empty((6, pixels * units), np.float32)
        np.matmul(windows, self._kernels, products.reshape(6, -1, 3, units).swapaxes(1, 2))
        at_one = products[0].reshape(-1, len(self._bias))  # which goes whole into all four rows
        at_one += self._bias
        by_tile = products[:, : used // inputs * units].reshape(6, tiles, -1).swapaxes(0, 1)
        np.matmul(_UNMIX, by_tile[..., : y.shape[2]], y)
        np.maximum(y, np.zeros(y.shape[2], np.float32), out=y)


class LineWinogradConv2D(TunedConv2D):
    """The same along a line of writing, which is low, and is never strided that way. Each column
    is one stretch of memory, and no product is spent on the zeros above and below it."""

    @staticmethod
    def suits(layer: Conv2D) -> bool:
        is_plain = (layer.kernel.shape[:2], layer.stride[1]) == ((3, 3), 1)
        return is_plain and layer.activation == "relu" and layer.inputs >= _FEWEST_INPUTS

    def __init__(self, layer: Conv2D) -> None:
        super().__init__(layer)
        mixed = _powers(3).astype(np.float32) @ layer.kernel.swapaxes(0, 1).reshape(3, -1)
        self._kernels = mixed.reshape(6, -1, layer.units)

    def _in_bands(self, x: Floats, rows: int, columns: int) -> Floats:
        # The lines lie end to end, with at least one column of zeros between them.
        (count, height, _, inputs), pitch = x.shape, columns // 4 * 4 + 4
        padded = np.zeros((count * pitch + 2, height * inputs), np.float32)
        padded[1:-1].reshape(count, pitch, height, inputs)[:, :columns] = x.swapaxes(1, 2)
        y = np.empty((count * pitch // 4, 4, rows * self._layer.units), np.float32)
        shape, step = (len(y), 6, height * inputs), padded.strides[0]
        tiles: Floats = np.ndarray(shape, np.float32, padded, 0, (4 * step, step, 4))
        for start in range(0, len(y), _TILES_ALONG):
            self._fill_tiles(y[start : start + _TILES_ALONG], tiles[start : start + _TILES_ALONG])
        return y.reshape(count, pitch, rows, -1)[:, :columns].swapaxes(1, 2)

    def _fill_tiles(self, y: Floats, x: Floats) -> None:
        """`y` (tiles, 4, values) from `x` (tiles, 6, values)."""
        layer, (tiles, _, length) = self._layer, x.shape
        mixed = np.empty((6, tiles, length), np.float32)
        np.matmul(_MIX, x, mixed.swapaxes(0, 1))
        products = np.empty((6, tiles, y.shape[2] // layer.units, layer.units), np.float32)
        for row in range(products.shape[2]):
            top = (row * layer.stride[0] - 1) * layer.inputs  # negative above the first row
            first, end = max(0, top), min(top + 3 * layer.inputs, length)
            kernels = self._kernels[:, first - top : end - top]
            np.matmul(mixed[..., first:end], kernels, products[:, :, row])
        products[0] += layer.bias
        np.matmul(_UNMIX, products.reshape(6, tiles, -1).swapaxes(0, 1), y)
        np.maximum(y, np.zeros(y.shape[1:], np.float32), out=y)
