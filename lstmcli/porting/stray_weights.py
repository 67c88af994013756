"""Weights that no training gives, as one flipped bit in a float's exponent does."""

from collections.abc import Iterable

import numpy as np

from lstmcli.network.layers import Layer
from lstmcli.network.layers.base import walk

_MOST_STRAYS = 4  # in an array; more that are as large show that it is meant
# How many times all the others a value must be. A bias or a mean may be in any units.
_GAP_IN_A_KERNEL, _GAP_IN_A_VECTOR = 1e6, 1e12


def stray_weight(layers: Iterable[Layer]) -> str | None:
    """The first, in words."""
    for layer in walk(layers):
        for name, array in layer.weights.items():
            is_kernel = array.ndim > 1 and array.size > 2 * _MOST_STRAYS
            gap = _GAP_IN_A_KERNEL if is_kernel else _GAP_IN_A_VECTOR
            sizes = np.abs(array)
            others = float(sizes[sizes < gap].max(initial=1))
            if 0 < np.count_nonzero(sizes >= gap) <= _MOST_STRAYS and sizes.max() > gap * others:
                stray, kind = array.flat[sizes.argmax()], type(layer).__name__
                return (
                    f"one {kind} layer's {name} holds {stray:.2g} among weights of at most "
                    f"{others:.2g}, as if a bit were flipped"
                )
    return None
