"""A sequence of any length in blocks of rows, from a file or as a pipe brings them."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

import numpy as np

from lstmcli.errors import Error, parsing
from lstmcli.inputs import delimited, sequences
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model

_BLOCK = 512  # rows of a file at a time. Those of a pipe go one by one, since more may be far off
_ROWS_TO_TELL_A_COUNTER = 4
_MOST_NAMES_SHOWN = 20


def read_blocks(path: str, model: Model, columns: Sequence[str] = ()) -> Iterator[Floats]:
    """Each is (rows, model.inputs). `path` is a .npy file, a table, or - for stdin."""
    if columns and len(columns) != model.inputs:
        raise Error(
            f"--columns names {len(columns)}, and {model.name} takes {model.inputs} value(s) a step"
        )
    if not path.lower().endswith(".npy"):
        yield from _table_blocks(path, model, columns)
        return
    if columns:
        raise Error("a .npy file has no header for --columns; save only the model's columns")
    values = sequences.as_rows(sequences.read_npy(path), model)
    for start in range(0, len(values), _BLOCK):
        yield sequences.as_floats(values[start : start + _BLOCK], start)


def _table_blocks(path: str, model: Model, columns: Sequence[str]) -> Iterator[Floats]:
    wanted = {name.lower() for name in columns}
    with (
        delimited.open_text(0 if path == "-" else path) as file,
        parsing("table", "save it again as CSV"),
    ):
        table = delimited.read_rows(file, model.inputs == 1, wanted, is_live=not file.seekable())
        if not columns and len(table.names) > model.inputs:
            raise Error(
                f"has {len(table.names)} columns ({_listed(table.names)}), and {model.name} takes "
                f"{model.inputs} value(s) a step; choose them with --columns"
            )
        chosen = [_place(name, table.names) for name in columns]
        is_doubtful = not columns and sequences.may_have_counter(table.names, table.first_line)
        sizes = chain([_ROWS_TO_TELL_A_COUNTER] if is_doubtful else [], repeat(1))
        blocks = _in_blocks(table.rows, repeat(_BLOCK) if file.seekable() else sizes)
        for index, rows in enumerate(blocks):
            lines, values = np.array([n for n, _ in rows]), np.array([row for _, row in rows])
            if index == 0 and not columns:
                sequences.check_no_counter(table.names, values, table.first_line, model.inputs)
            values = sequences.as_rows(values[:, chosen or slice(None)], model)
            is_bad = ~(np.abs(values) <= np.finfo(np.float32).max)
            good = int(is_bad.any(axis=1).argmax()) if is_bad.any() else len(values)
            if good:
                yield values[:good].astype(np.float32)
            if good < len(values):
                column = int(is_bad[good].argmax())
                found = "NaN" if np.isnan(values[good, column]) else "too large for float32"
                place = f"line {lines[good]}, column {(chosen[column] if chosen else column) + 1}"
                raise Error(f"{place} is {found}; put a finite number there")


def _in_blocks(
    rows: Iterator[delimited.Row], sizes: Iterator[int]
) -> Iterator[list[delimited.Row]]:
    """The rows before a bad one still come out."""
    block: list[delimited.Row] = []
    size = next(sizes)
    try:
        for row in rows:
            block.append(row)
            if len(block) == size:
                yield block
                block, size = [], next(sizes)
    except Error:
        if block:
            yield block
        raise
    if block:
        yield block


def _listed(names: Sequence[str]) -> str:
    more = ["..."] * (len(names) > _MOST_NAMES_SHOWN)
    return ", ".join([name[:40] for name in names[:_MOST_NAMES_SHOWN]] + more)


def _place(wanted: str, names: Sequence[str]) -> int:
    places = [n for n, name in enumerate(names) if name == wanted] or [
        n for n, name in enumerate(names) if name.lower() == wanted.lower()
    ]
    if len(places) > 1:
        raise Error(f"has {len(places)} columns named {wanted}; rename all but one")
    if not places:
        has = f"its columns are {_listed(names)}" if names else "it has no header of words"
        raise Error(f"has no column named {wanted}; {has}")
    return places[0]
