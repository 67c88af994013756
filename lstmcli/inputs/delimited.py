"""A table of numbers in a text file, as a program prints it or a spreadsheet saves it."""

import csv
import os
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing

_LONGEST_LINE = 10_000_000
_MOST_HEADING_LINES = 10
_STARTS_WITH_NUMBER = re.compile(r"""[\s",;]*[-+\u2212]?(\.?\d|(nan|inf)\b)""", re.IGNORECASE)


class Table(NamedTuple):
    names: tuple[str, ...]  # the header's cells as written; empty when there is no header
    values: NDArray[np.float64]  # (rows, columns), with at least one row
    lines: NDArray[np.int64]  # (rows,): where each row is in the file, from 1


def _lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    """Every line but empty rows and # comments, with its number."""
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if "\0" in line:
            raise Error("is not UTF-8 text (UTF-16, or a workbook?); save it as CSV UTF-8")
        if len(line) == _LONGEST_LINE:
            raise Error(f"line {number} is past {_LONGEST_LINE:,} characters; write a row a line")
        is_comment = re.match(r"\s*#(\s|$)", line)  # a spreadsheet's #N/A is not one
        if re.search(r'[^\s",;]', line) and not is_comment:
            yield number, line.rstrip("\n")


def _separator(row: str) -> str:
    """A comma separates only where nothing else does, since it may be a decimal comma."""
    row = re.sub(r'"[^"]*"', "0", row).strip()
    if ";" in row:
        return ";"
    if re.search(r",\s|\s,", row) or ("," in row and len(row.split()) == 1):
        return ","
    return "\t" if "\t" in row else " "


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    while cells and not cells[-1].strip():  # a separator after the last value is common
        cells.pop()
    return cells


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None


def _is_heading(cells: list[str]) -> bool:
    """A damaged first row, such as one of n/a, must not pass for one and vanish."""
    if len(cells) == 1:
        return not _STARTS_WITH_NUMBER.match(cells[0]) and _number(cells[0]) is None
    return len(set(cells)) > 1 and all(_number(cell) is None for cell in cells)


def _numbers(cells: list[str], line: int) -> Iterator[float]:
    for column, cell in enumerate(cells, 1):
        if (value := _number(cell)) is None:
            found = f"holds '{cell.strip()[:30]}'" if cell.strip() else "is empty"
            advice = "put a plain number there, or delete a row or column of notes"
            raise Error(f"line {line}, column {column} {found}; {advice}")
        yield value


def _check_length(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise Error(f"has more than {max_rows:,} rows, which is the limit; use a part of it")


def _read(lines: Iterator[tuple[int, str]], max_rows: int) -> Table:
    start = list(islice(lines, _MOST_HEADING_LINES + 1))
    if not start:
        raise Error("the file is empty; write a row of numbers on each line")
    sample = next((line for _, line in start if _STARTS_WITH_NUMBER.match(line)), start[-1][1])
    separator = _separator(sample)
    has_columns = len(_cells(sample, separator)) > 1
    names: tuple[str, ...] = ()
    values, numbers = array("d"), array("q")
    width = first = 0
    marks: dict[str, int] = {}  # the first line with each decimal mark
    for number, line in chain(start, lines):
        cells = _cells(line, separator)
        if not width and _is_heading(cells):
            if len(cells) > 1 or not has_columns:  # otherwise it is a title above the table
                names, width, first = tuple(map(str.strip, cells)), len(cells), number
            continue
        _check_length(len(numbers) + 1, max_rows)
        values.extend(_numbers(cells, number))
        numbers.append(number)
        width, first = width or len(cells), first or number
        if len(cells) != width:
            raise Error(
                f"ragged rows: line {number} has {len(cells)} column(s) and line {first} has "
                f"{width}; give every row the same number, with one kind of separator"
            )
        joined = "".join(cells)
        marks |= {mark: number for mark in ".," if mark in joined and mark not in marks}
        if len(marks) == 2:
            raise Error(
                f"line {marks['.']} has a point in a number and line {marks[',']} a comma; "
                "use one decimal mark, and none between thousands"
            )
    if not numbers:
        raise Error("has no rows of numbers; write one on each line, below any header")
    return Table(names, np.asarray(values).reshape(-1, width), np.asarray(numbers))


def read_table(path: str | os.PathLike[str], max_rows: int, allow_nan: bool = False) -> Table:
    """Columns are parted by commas, semicolons, tabs or spaces. `allow_nan` allows infinity too."""
    with (
        errors_for_path(path),
        open(path, encoding="utf-8-sig", errors="replace") as file,
        parsing("table", "save it again as CSV"),
    ):
        if file.seekable():  # counting refuses a long file far sooner than parsing would
            rows = islice(_lines(file), _MOST_HEADING_LINES, _MOST_HEADING_LINES + max_rows + 1)
            _check_length(sum(1 for _ in rows), max_rows)
            file.seek(0)
        table = _read(_lines(file), max_rows)
        if not (allow_nan or np.isfinite(table.values).all()):
            row, column = np.argwhere(~np.isfinite(table.values))[0]
            found = "NaN" if np.isnan(table.values[row, column]) else "infinite"
            raise Error(
                f"line {table.lines[row]}, column {column + 1} is {found}; "
                "put a finite number there"
            )
        return table
