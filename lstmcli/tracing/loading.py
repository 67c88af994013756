"""From what `trace` is given to the steps that the model is fed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.sequences import as_sequence, is_sequence, load_sequence
from lstmcli.inputs.sources import Source, source_name
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.reading.digits import DigitReader
from lstmcli.reading.result import Result


def load_input(source: Source, model: Model, raw: bool, ink: str) -> tuple[Floats, Result | None]:
    """(steps, inputs) as pixel/255, and the verdict of `predict` where it has one."""
    if model.takes.kind not in ("digit", "sequence"):
        raise Error(
            f"takes {model.takes}, and `trace` follows a digit or a sequence; use another model",
            model.name,
        )
    name = source_name(source)
    if name and is_sequence(name):
        return load_sequence(name, model), None
    if isinstance(source, np.ndarray) and _holds_steps(source, model, raw, ink):
        with errors_for_path("the array"):
            return as_sequence(source, model), None
    return DigitReader(model, raw, ink).model_input(source)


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
