"""What a port printed: its values at each step, and its final outputs."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.delimited import Table, parse_number, read_table
from lstmcli.network.layers import Recurrent
from lstmcli.network.layers.base import Shape, walk
from lstmcli.network.model import Model

MAX_ROWS = 5_000_000
_MAX_OUTPUTS_BYTES = 10_000_000
_PLACE = ("step", "layer", "unit")

Array = NDArray[Any]


class Dump(NamedTuple):
    """Its rows are sorted by step, layer and unit."""

    places: Array  # (rows, 3): step from 1, layer, unit
    columns: str  # those of the model's that it has, in that order
    values: Array  # (rows, columns)
    applies: Array  # (rows, columns): whether the row's layer has that value; if not, it is 0
    ignored: list[str]  # columns of other names


def columns_of(model: Model) -> str:
    """The names of its gates and states, each layer's in the order that they are worked out."""
    names = (name for layer in model.recurrent_layers for name in layer.MEANINGS if name != "h")
    return "".join(dict.fromkeys(names)) + "h"


def steps_by_layer(model: Model, steps: int) -> list[int]:
    """A recurrent layer after a convolution or pooling has fewer steps than the input."""
    found: list[int] = []
    shape: Shape = steps, model.inputs
    for layer in model.chain:
        found += [shape[0] for each in walk([layer]) if isinstance(each, Recurrent)]
        shape = layer.output_shape(shape)
    return found


def read_dump(path: str, model: Model, steps: int) -> Dump:
    known, layers = columns_of(model), model.recurrent_layers
    not_shared = [name for name in known if any(name not in each.MEANINGS for each in layers)]
    wanted = *_PLACE, *known
    table = read_table(path, MAX_ROWS, allow_nan=True, wanted=wanted, may_be_blank=not_shared)
    names = [name.lower() for name in table.names]
    with errors_for_path(path):
        if repeated := [name for name in wanted if names.count(name) > 1]:
            hint = "the candidate is g, the cell state c" if "c" in known else "keep one"
            raise Error(f"has two columns named {repeated[0]}; {hint}")
        given = dict(zip(names, table.values.T, strict=False))
        if len(layers) == 1:
            given.setdefault("layer", np.zeros(len(table.values)))
        columns = "".join(name for name in known if name in given)
        missing = [name for name in _PLACE if name not in given]
        if missing or not columns:
            lack = f"no {missing[0]} column" if missing else "no column of values"
            header = f"step,layer,unit and any of {','.join(known)}"
            raise Error(f"has {lack if names else 'no header'}; its first line must be {header}")
        places = _places(table, [given[name] for name in _PLACE], model, steps)
        order = np.lexsort(places.T[::-1])
        if len(twice := np.flatnonzero((np.diff(places[order], axis=0) == 0).all(axis=1))):
            first, second = table.lines[order[twice[0] : twice[0] + 2]]
            raise Error(
                f"lines {first} and {second} have the same step, layer and unit; dump one run only"
            )
        has = np.array([[name in layer.MEANINGS for name in columns] for layer in layers])
        order = order[np.any(has[places[order, 1]], axis=1)]
        if not len(order):
            raise Error(f"none of its layers has the columns {', '.join(columns)}; add h")
    applies = has[places[order, 1]]
    values = np.where(applies, np.column_stack([given[name][order] for name in columns]), 0)
    ignored = [name for name in names if name and name not in wanted]
    return Dump(places[order], columns, values, applies, ignored)


def _places(table: Table, columns: list[Array], model: Model, steps: int) -> Array:
    def checked(name: str, values: Array, first: int, last: Array | int, limit: str) -> Array:
        fits = (first <= values) & (values <= last) & (values == values.round())
        if not fits.all():
            row = int(fits.argmin())
            raise Error(
                f"line {table.lines[row]} has {name} {values[row]:g}, but {limit} {name}s "
                f"{first} to {np.broadcast_to(last, values.shape)[row]}; count from {first}, "
                "and give the port's own model and input"
            )
        return values.astype(np.int64)

    layer = checked("layer", columns[1], 0, len(model.recurrent_layers) - 1, "the model has")
    lengths = np.array(steps_by_layer(model, steps))
    step = checked("step", columns[0], 1, lengths[layer], "the input has")
    units = np.array([each.units for each in model.recurrent_layers])
    unit = checked("unit", columns[2], 0, units[layer] - 1, "that layer has")
    return np.column_stack([step, layer, unit])


def read_outputs(path: str, shape: Shape) -> Array:
    """The model's outputs in order: a row, a column, or a list as C, Python or JSON prints it.
    If `shape` has them for every step, they may be a row for each, or the last step's alone."""
    with errors_for_path(path):
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            listed = re.fullmatch(
                r"\s*+[\[{]++([^\[\]{}]*+)[\]};\s]++", file.read(_MAX_OUTPUTS_BYTES)
            )
        if listed:
            numbers = [parse_number(cell) for cell in listed[1].replace(",", " ").split()]
            if None in numbers:
                raise Error("its list holds more than numbers; print the outputs alone")
            values = np.array(numbers, float)
        else:
            values = read_table(path, MAX_ROWS, allow_nan=True).values
            if values.shape == shape:
                return values.ravel()
            if values.shape[1] == 2 and np.array_equal(values[:, 0], range(shape[-1])):
                values = values[:, 1]  # each output after its index
        if values.size not in (shape[-1], math.prod(shape)) or max(values.shape) != values.size:
            raise Error(
                f"has {' × '.join(map(str, values.shape))} numbers, and the model has "
                f"{' × '.join(map(str, shape))} outputs; print those alone, in a row or a column"
            )
    return values.ravel()
