"""What a model would cost on a microcontroller."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.layers.base import Layer, Shape, Weighted, in_line, walk
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.export import Export, Footprint
from lstmcli.porting.exporters.c.self_test import noise
from lstmcli.porting.exporters.int8.formats import shared_input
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
    steps = model.takes.shape[0] or model.steps_near(USUAL_STEPS)
    found = None
    with suppress(Error), np.errstate(all="ignore"):
        count = multiply_adds(model.layers, (steps, model.inputs))
        found = Cost(steps, count, Export(model, steps=steps).footprint, None)
        batch = noise(model, model.fewest_steps)[None]  # any data give the same sizes
        quantised = quantise(model, batch, shared_input(model, batch), damping=None)
        found = found._replace(int8=Export(model, steps=steps, quantised=quantised).footprint)
    return found


def multiply_adds(layers: Iterable[Layer], shape: Shape) -> int:
    """One for each use of a weight in a kernel."""
    total = 0
    for layer in in_line(layers):
        before, shape = shape, layer.output_shape(shape)
        if isinstance(layer, SubWindows):
            total += shape[0] * multiply_adds(layer.layers, (layer.window, before[1]))
            continue
        weighted = (each for each in walk([layer]) if isinstance(each, Weighted))
        kernels = sum(w.size for each in weighted for w in each.weights.values() if w.ndim > 1)
        total += kernels * math.prod(shape[:-1])
    return total
