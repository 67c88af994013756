"""Convolution as one matrix product over the windows of a band of rows."""

import numpy as np

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import Conv2D

_BAND_BYTES = 400_000  # of windows at a time, which then stay in the cache
_FEW_CHANNELS = 2  # up to here, windows are copied faster along the rows than across channels


def convolve(layer: Conv2D, x: Floats) -> Floats:
    """(count, height, width, inputs) -> (count, rows, columns, units)."""
    rows, columns, units = layer.output_shape(x.shape[1:])
    kernel = layer.kernel.reshape(-1, units)
    band = max(1, _BAND_BYTES // (4 * columns * len(kernel)))
    bias = layer.bias[None].repeat(columns, axis=0)  # NumPy adds a whole row faster than a pixel
    y = np.empty((len(x), rows, columns, units), np.float32)
    for image, result in zip(x, y, strict=True):
        for top in range(0, rows, band):
            z = result[top : top + band]
            np.matmul(_windows(layer, image, top, len(z), columns), kernel, z.reshape(-1, units))
            z += bias
            if layer.activation == "relu":
                np.maximum(z, np.zeros_like(bias), out=z)
            elif layer.activation != "linear":
                z[:] = ACTIVATIONS[layer.activation](z)
    return y


def _windows(layer: Conv2D, image: Floats, top: int, rows: int, columns: int) -> Floats:
    """(rows * columns, a window's values), for the output's rows from `top`."""
    (height, width, channels), (down, across) = layer.kernel.shape[:3], layer.stride
    if (height, width, down, across) == (1, 1, 1, 1):
        return image[top : top + rows].reshape(-1, channels)
    first = top * down - height // 2  # the image's row at the band's top; negative in the padding
    padded = np.zeros(
        ((rows - 1) * down + height, image.shape[1] + width - 1, channels), np.float32
    )
    inside = image[max(first, 0) : first + len(padded)]
    padded[max(-first, 0) :][: len(inside), width // 2 :][:, : image.shape[1]] = inside
    row, pixel, channel = padded.strides
    windows: Floats = np.ndarray(
        (rows, columns, height, width * channels),
        np.float32,
        padded,
        strides=(down * row, across * pixel, row, channel),
    )
    if channels <= _FEW_CHANNELS:
        return np.ascontiguousarray(windows.transpose(2, 3, 0, 1)).reshape(-1, rows * columns).T
    return np.ascontiguousarray(windows).reshape(rows * columns, -1)
