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
