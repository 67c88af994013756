"""From what `trace` is given to the steps that the model is fed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sequences import as_sequence, is_sequence, load_sequence
from lstmcli.inputs.sources import Source, source_name
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import shape_after
from lstmcli.network.model import SIDE, Model
from lstmcli.pipeline import read_page
from lstmcli.readers.digits import DigitReader
from lstmcli.readers.numbers import NumberReader
from lstmcli.results.digits import Result
from lstmcli.results.numbers import Number
from lstmcli.tracing.changes import Change
from lstmcli.tracing.recording import step_count, trace_layer
from lstmcli.tracing.trace import Trace


class Subject(NamedTuple):
    """What is traced: the layer of `change`, on what `load_input` gave."""

    name: str
    change: Change
    model: Model
    item: Floats
    result: Result | Number | None

    @property
    def step_count(self) -> int:
        return step_count(self.model, self.item, self.change.layer)

    def trace(self, steps: set[int]) -> Trace:
        return trace_layer(self.model, self.item, self.change.layer, steps, self.change)


def check_traceable(model: Model) -> None:
    if not model.recurrent_layers:
        raise Error("has no recurrent layer for `trace` to follow; use another model", model.name)


def load_input(
    source: Source, model: Model, raw: bool, ink: str
) -> tuple[Model, Floats, Result | Number | None]:
    """The model on the input's scale, which for an image is pixel/255; what it is fed; and the
    verdict of `predict` or `read` on that."""
    check_traceable(model)
    name = source_name(source)
    if model.takes.kind in ("line", "page"):
        return model, *_load_line(source, model, raw, ink)
    if name and is_sequence(name):
        sequence = load_sequence(name, model)
    elif isinstance(source, np.ndarray) and _holds_steps(source, model, raw, ink):
        with errors_for_path(name := "the array"):
            sequence = as_sequence(source, model)
    else:
        return model.for_pixels, *DigitReader(model, raw, ink).model_input(source)
    with errors_for_path(name):
        shape_after(model.layers, sequence.shape)  # some layers need so many steps
    return model, sequence, None


def _load_line(source: Source, model: Model, raw: bool, ink: str) -> tuple[Floats, Number]:
    reader = NumberReader(model, ink)
    if raw:
        raise Error(
            "reads a line of writing, and raw input is for a digit; leave it out", model.name
        )
    result = read_page(reader, Page(source)).readings[0]
    if result.image is None:
        raise Error(f"has no one line to trace: {result.reason}", result.path)
    return result.image[..., None], result


def _holds_steps(array: NDArray[Any], model: Model, raw: bool, ink: str) -> bool:
    if model.takes.kind == "sequence":
        return True
    if array.ndim != 2 or array.dtype.kind != "f" or ink != "auto":  # `ink` is said of images
        return False
    if raw:
        return True
    # A sensor's model may have 28 inputs too.
    is_an_image = len(array) == SIDE and ((array >= 0) & (array <= 1)).all()
    return not model.reads_digits and array.shape[1] == SIDE and not is_an_image
