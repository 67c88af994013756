"""A sequence in a .csv, .tsv or .npy file: a row for each step, a column for each input."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing
from lstmcli.inputs.delimited import Line, read_table
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model

MAX_STEPS = 100_000
_COUNTER_NAMES = re.compile(
    r"|#|t|n|nr|no\.?|id|idx|index|row|(time[ _]?)?step|time\b.*|sample|frame|unnamed.*", re.I
)


def is_sequence(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", ".npy")


def load_sequence(path: str | os.PathLike[str], model: Model) -> Floats:
    """(steps, model.inputs), standing where pixel/255 would: not yet scaled by mean and std."""
    with errors_for_path(path):
        is_array = Path(path).suffix.lower() == ".npy"
        return as_sequence(read_npy(path) if is_array else _read_csv(path, model.inputs), model)


def read_npy(path: str | os.PathLike[str]) -> NDArray[Any]:
    with open(path, "rb") as file, parsing(".npy file", "save plain numbers with numpy.save"):
        if file.read(6) != b"\x93NUMPY":
            raise Error("not a .npy file; save one array with numpy.save")
        # Mapped, so that the shape is checked before memory is taken.
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def _read_csv(path: str | os.PathLike[str], inputs: int) -> NDArray[Any]:
    names, values, _, first_line = read_table(path, MAX_STEPS, one_column=inputs == 1)
    check_no_counter(names, values, first_line, inputs)
    return values


def check_no_counter(
    names: tuple[str, ...], values: NDArray[Any], first_line: Line, inputs: int
) -> None:
    """A table's numbering of its own rows or columns must not be taken for values."""
    are_bits = np.isin(values, (0, 1)).all()  # of which 0,1 is an ordinary row
    if _counts_columns(first_line) and min(values.shape) > 1 and not are_bits:
        raise Error(
            f"line {first_line.number} counts the columns, so it may be a header or a step; delete "
            "it, or if it is a step, put a header of words above it"
        )
    may_be_a_counter = _COUNTER_NAMES.fullmatch(names[0]) if names else len(values) > 3
    if values.shape[1] == inputs > 1 and may_be_a_counter and _counts(values[:, 0]):
        raise Error(
            f"its first column counts the rows, which leaves {inputs - 1} of the {inputs} values "
            "that the model takes; if it is one of them, give it another header, such as x0"
        )


def may_have_counter(names: tuple[str, ...], first_line: Line) -> bool:
    """Whether the first line is a reason to wait for the rows that `check_no_counter` needs."""
    return _counts_columns(first_line) or bool(names[1:] and _COUNTER_NAMES.fullmatch(names[0]))


def _counts_columns(line: Line) -> bool:
    """As pandas heads columns that have no names, 0,1,2, or as a person might, 1,2,3."""
    cells = re.findall(r'[^\s",;]+', line.text)
    counted = [str(n) for n in range(len(cells) + 1)]
    return (len(cells) > 1 and cells == counted[:-1]) or (len(cells) > 2 and cells == counted[1:])


def _counts(values: NDArray[Any]) -> bool:
    """Whether these are 0, 1, 2... or 1, 2, 3..., as tables number their rows and columns."""
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values * 1.0) == 1).all())


def _width_advice(values: NDArray[Any], model: Model) -> str:
    if len(values) == model.inputs:
        return "it looks transposed: put each step in a row"
    if values.shape[1] == model.inputs + 1 and _counts(values[:, 0]):
        return "its first column seems to count the rows: delete it"
    if values.shape[1] == 2 * model.inputs:
        return "if its commas are decimal commas, write points; otherwise use another --model"
    return "give each step a row of that many, or use another --model"


def as_sequence(values: NDArray[Any], model: Model) -> Floats:
    """Check an array against the model, and give it as float32."""
    values = as_rows(values, model)
    if len(values) > MAX_STEPS:
        raise Error(f"has {len(values):,} steps, past the limit of {MAX_STEPS:,}; use a part of it")
    return as_floats(values)


def as_rows(values: NDArray[Any], model: Model) -> NDArray[Any]:
    """The array as (steps, model.inputs), without reading its values."""
    if values.dtype.kind not in "fiub":
        raise Error(f"holds {values.dtype.name} values; a sequence needs real numbers")
    if values.ndim == 1 and model.inputs == 1:
        values = values[:, None]
    if values.ndim == 3 and len(values) == 1:  # a batch of one, as frameworks take it
        values = values[0]
    if values.ndim != 2 or not values.size:
        raise Error(f"has the shape {values.shape}; a sequence is (steps, {model.inputs})")
    steps, width = values.shape
    if width != model.inputs:
        raise Error(
            f"has {steps:,} row(s) of {width:,}, and {model.name} takes {model.inputs} value(s) "
            f"a step; {_width_advice(values, model)}"
        )
    return values


def as_floats(values: NDArray[Any], steps_before: int = 0) -> Floats:
    with np.errstate(over="ignore"):
        sequence = np.array(values, np.float32, order="C")
    if not np.isfinite(sequence).all():
        step, column = np.argwhere(~np.isfinite(sequence))[0]
        found = "NaN" if np.isnan(sequence[step, column]) else "too large for float32"
        place = f"step {steps_before + step + 1}, column {column + 1}"
        raise Error(f"{place} is {found}; put a finite number there")
    return sequence
