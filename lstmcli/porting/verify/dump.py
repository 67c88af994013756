"""What a port printed: its values at each step, and its final outputs."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.delimited import Table, parse_number, read_table
from lstmcli.network.model import Model

COLUMNS = "ifgoch"
MAX_ROWS = 5_000_000
_MAX_OUTPUTS_BYTES = 10_000_000
_PLACE = ("step", "layer", "unit")
_HEADER = "step,layer,unit and any of i,f,g,o,c,h"

Array = NDArray[Any]


class Dump(NamedTuple):
    """Its rows are sorted by step, layer and unit."""

    places: Array  # (rows, 3): step from 1, layer, unit
    columns: str  # those of COLUMNS that it has, in that order
    values: Array  # (rows, columns)
    ignored: list[str]  # columns of other names


def read_dump(path: str, model: Model, steps: int) -> Dump:
    table = read_table(path, MAX_ROWS, allow_nan=True, wanted=(*_PLACE, *COLUMNS))
    names = [name.lower() for name in table.names]
    with errors_for_path(path):
        if repeated := [name for name in (*_PLACE, *COLUMNS) if names.count(name) > 1]:
            raise Error(
                f"has two columns named {repeated[0]}; the candidate is g, the cell state c"
            )
        given = dict(zip(names, table.values.T, strict=False))
        if len(model.recurrent_layers) == 1:
            given.setdefault("layer", np.zeros(len(table.values)))
        columns = "".join(name for name in COLUMNS if name in given)
        missing = [name for name in _PLACE if name not in given]
        if missing or not columns:
            lack = f"no {missing[0]} column" if missing else "no column of values"
            raise Error(f"has {lack if names else 'no header'}; its first line must be {_HEADER}")
        places = _places(table, [given[name] for name in _PLACE], model, steps)
        order = np.lexsort(places.T[::-1])
        if len(twice := np.flatnonzero((np.diff(places[order], axis=0) == 0).all(axis=1))):
            first, second = table.lines[order[twice[0] : twice[0] + 2]]
            raise Error(
                f"lines {first} and {second} have the same step, layer and unit; dump one run only"
            )
    values = np.column_stack([given[name][order] for name in columns])
    ignored = [name for name in names if name and name not in (*_PLACE, *COLUMNS)]
    return Dump(places[order], columns, values, ignored)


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

    step = checked("step", columns[0], 1, steps, "the input has")
    layer = checked("layer", columns[1], 0, len(model.recurrent_layers) - 1, "the model has")
    units = np.array([each.units for each in model.recurrent_layers])
    unit = checked("unit", columns[2], 0, units[layer] - 1, "that layer has")
    return np.column_stack([step, layer, unit])


def read_outputs(path: str, model: Model) -> Array:
    """The model's outputs in order: a row, a column, or a list as C, Python or JSON prints it."""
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
            if values.shape[1] == 2 and np.array_equal(values[:, 0], range(model.outputs)):
                values = values[:, 1]  # each output after its index
        if values.size != model.outputs or max(values.shape) != values.size:
            raise Error(
                f"has {' × '.join(map(str, values.shape))} numbers, and the model has "
                f"{model.outputs} outputs; print those alone, in one row or one column"
            )
    return values.ravel()
