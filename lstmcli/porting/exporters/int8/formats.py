"""What the integers of an input, or between two layers, stand for."""

import math
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import walk
from lstmcli.network.layers.sliding import Sliding
from lstmcli.network.model import Model
from lstmcli.porting.exporters.int8.arithmetic import LARGEST, Array

PIXEL_LEVELS = 255 * 128  # so that x is a pixel of 0 to 255 times 128
HEADROOM = 4  # how many times the largest value that calibration saw must still fit


class Format(NamedTuple):
    """A real value is its integer times `scale`, plus `centre`. Only the model's input has arrays
    of those, with one for each feature."""

    scale: float | Array
    centre: float | Array = 0.0

    @classmethod
    def of_bits(cls, bits: int) -> Self:
        return cls(2.0**-bits)

    @property
    def is_shared(self) -> bool:
        return isinstance(self.scale, float)

    def by_feature(self, width: int) -> tuple[Array, Array]:
        """Steps that have been laid end to end have the features over again."""
        return np.resize(self.scale, width), np.resize(self.centre, width)

    def to_integers(self, x: Floats) -> Floats:
        scale, centre = self.by_feature(x.shape[-1])
        return np.asarray(np.rint((x - centre) / scale).clip(-LARGEST, LARGEST))

    def to_real(self, x: Floats) -> Floats:
        scale, centre = self.by_feature(x.shape[-1])
        return np.asarray(x * scale + centre)


def fraction_bits(reach: float) -> int:
    """The most with which that value fits in 16 bits."""
    return math.floor(math.log2(LARGEST / (float(reach) or 1)))


def bits_for(values: Floats) -> int:
    """Room in proportion to its size would be wasted on a value that is large and steady."""
    rows = values.reshape(-1, values.shape[-1])
    sizes = np.abs(rows).max(axis=0).astype(float)
    spread = np.ptp(rows, axis=0).max() or sizes.max()
    return fraction_bits(min(HEADROOM * sizes.max(), sizes.max() + (HEADROOM - 1) * spread))


def _ends(readings: Floats) -> tuple[Array, Array]:
    rows = readings.reshape(-1, readings.shape[-1])
    return rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)


def shared_input(model: Model, readings: Floats) -> Format:
    """One scale, on which a feature may go past its range by half of that range on either side."""
    low, high = _ends(readings)
    if model.takes.kind == "digit" and low.min() >= 0 and high.max() <= model.white:
        return Format(model.white / PIXEL_LEVELS)
    return Format.of_bits(fraction_bits((np.maximum(-low, high) + (high - low) / 2).max()))


def own_inputs(model: Model, readings: Floats) -> Format:
    """A scale for each feature, on which it may go past its range by twice that range."""
    low, high = _ends(readings)
    centre = np.float32((low + high) / 2 * (not _pads_its_input(model))).astype(float)
    reach = np.maximum(centre - low, high - centre) + 2 * (high - low)
    reach = np.where(high > low, reach, np.maximum(2 * np.abs(high), 1))
    return Format(1 / np.float32(LARGEST / reach).astype(float), centre)


def _pads_its_input(model: Model) -> bool:
    """Then an integer of 0 must stand for 0."""
    layers = list(walk(model.layers))
    first = len(list(takewhile(lambda layer: not layer.weights, layers)))
    return any(isinstance(x, Sliding) and x.padding != (0, 0) for x in layers[: first + 1])
