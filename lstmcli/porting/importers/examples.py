"""What `--check` is given: an input, and the outputs that the source's framework gave for it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.sequences import read_npy
from lstmcli.network.layers.base import Shape, shape_after
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import Array

TOLERANCE = 1e-4  # and that share of a larger output, or of the outputs' scale


class Example(NamedTuple):
    batch: Array  # (N, steps, features)
    expected: Array
    layout: str = ""  # how the framework's arrays lay, if not as ours do

    def fits(self, shape: Shape) -> bool:
        """Whether outputs of that shape for each sample could be the expected ones."""
        ours, theirs = (len(self.batch), *shape), self.expected.shape
        return [n for n in ours if n != 1] == [n for n in theirs if n != 1]

    def outputs(self, model: Model) -> Array:
        return tuned.run_batch(model, self.batch)

    def error(self, model: Model) -> float:
        """The largest, on the tolerance's scale."""
        try:
            if not self.fits(shape_after(model.layers, self.batch.shape[1:])):
                return np.inf
        except Error:
            return np.inf
        outputs = self.outputs(model)
        return float(shares(outputs, self.expected.reshape(outputs.shape), model.output_size).max())


@np.errstate(all="ignore")
def shares(outputs: Array, expected: Array, output_size: float) -> Array:
    errors: Array = np.abs(outputs - expected) / np.maximum(output_size, np.abs(expected))
    return np.where(np.isnan(errors), np.inf, errors)


def read_numbers(path: str) -> Array:
    with errors_for_path(path), np.errstate(over="ignore"):
        values = read_npy(path)
        if values.dtype.kind not in "fiub" or not values.size:
            raise Error("holds no real numbers; save the model's own array with numpy.save")
        if not np.isfinite(values := values.astype(np.float32)).all():
            raise Error("holds NaN or infinity; check with an input that has finite outputs")
        return values


def layouts(given: Array, expected: Array, model: Model) -> list[Example]:
    """Each way in which the arrays could hold the model's sequences, the likeliest first."""
    found = []
    for values, outputs, layout in _turnings(_joined(given, model), expected):
        with suppress(Error):
            found.append(Example(_as_batch(values, model), outputs, layout))
    return found or [Example(_as_batch(given, model), expected)]  # which says why it cannot


def _turnings(values: Array, expected: Array) -> Iterator[tuple[Array, Array, str]]:
    yield values, expected, ""
    turned = expected.swapaxes(0, 1) if expected.ndim == 3 else expected
    if values.ndim == 3:
        yield values.swapaxes(0, 1), turned, "the steps on their first axis"
    if values.ndim == 3 and values.shape[1] != values.shape[2]:  # or `run` would take it unturned
        yield values.swapaxes(1, 2), expected, "a row for each feature in the input"
    if expected.ndim == 3:
        yield values, turned, "the steps on the outputs' first axis"


def _joined(values: Array, model: Model) -> Array:
    """Sub-windows as rows in time order."""
    windows = [layer.window for layer in model.chain if isinstance(layer, SubWindows)]
    is_cut = windows and values.shape[2:] == (windows[0], model.inputs)
    return values.reshape(len(values), -1, model.inputs) if is_cut else values


def _as_batch(values: Array, model: Model) -> Array:
    """(N, steps, features), from that, from one sequence, or from a flat row for each sample."""
    steps = model.takes.shape[0]
    if values.ndim == 2 and values.shape[1] == model.inputs and steps != 1:
        values = values[None]
    elif values.ndim == 1 and model.inputs == 1:
        values = values[None, :, None]
    elif steps and values.ndim > 1 and values[0].size == steps * model.inputs:
        if values[0].squeeze().ndim < 2 or values[0].squeeze().shape == (steps, model.inputs):
            values = values.reshape(len(values), steps, model.inputs)
    elif values.ndim == 2 and model.inputs == 1:
        values = values[..., None]
    model.check_batch_shape(values.shape)
    return np.ascontiguousarray(values)
