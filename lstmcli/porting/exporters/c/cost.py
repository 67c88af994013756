"""What a model would cost on a microcontroller."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.layers.base import Shape, Weighted, walk
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.export import Export, Footprint
from lstmcli.porting.exporters.c.self_test import noise
from lstmcli.porting.exporters.int8.quantising import quantise

USUAL_STEPS = 100  # for a model that records none


class Cost(NamedTuple):
    steps: int  # of the sequence that the figures are for
    multiply_adds: int
    floats: Footprint
    int8: Footprint | None

    def as_json(self) -> dict[str, object]:
        sizes = {"float": self.floats, "int8": self.int8}
        return {"steps": self.steps, "multiply_adds": self.multiply_adds} | {
            name: size and {"flash": size.weights, "ram": size.state + size.stack}
            for name, size in sizes.items()
        }


def cost(model: Model) -> Cost | None:
    """None for a model that has no C export."""
    if len(model.takes.shape) != 2 or not model.recurrent_layers:
        return None
    steps = model.takes.shape[0] or max(USUAL_STEPS, model.fewest_steps)
    found = None
    with suppress(Error), np.errstate(all="ignore"):
        found = Cost(steps, multiply_adds(model, steps), Export(model, steps=steps).footprint, None)
        quantised = quantise(model, noise(model, None, 2)[None])  # any data give the same sizes
        found = found._replace(int8=Export(model, quantised=quantised).footprint)
    return found


def multiply_adds(model: Model, steps: int) -> int:
    """One for each use of a weight in a kernel."""
    total = 0
    shape: Shape = steps, model.inputs
    for layer in model.layers:
        shape = layer.output_shape(shape)
        weighted = (each for each in walk([layer]) if isinstance(each, Weighted))
        kernels = sum(w.size for each in weighted for w in each.weights.values() if w.ndim > 1)
        total += kernels * math.prod(shape[:-1])
    return total
