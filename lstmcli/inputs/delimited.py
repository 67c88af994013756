"""A table of numbers in a text file, as a program prints it or a spreadsheet saves it."""

import csv
import os
import re
from array import array
from collections.abc import Collection, Iterator
from itertools import chain, dropwhile, islice, product, takewhile
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing

_LONGEST_LINE = 10_000_000
_MOST_HEADING_LINES = 10
_MOST_EMPTY_ROWS_KEPT = 1000
_STARTS_WITH_NUMBER = re.compile(r"""[\s",;]*[-+\u2212]?(\.?\d|(nan|inf)\b)""", re.IGNORECASE)
_STARTS_WITH_LETTER = re.compile(r"[\W_]*[^\W\d_]")
# Words that programs write in place of a number. They name no column.
_WORDS_FOR_VALUES = re.compile(
    r"#.*[!?]|#?n[./]?[ad]\.?|<na>|null|none|nil|missing|true|false", re.I
)
_THOUSANDS = re.compile(r"\s*[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}\s*")
_DECIMAL_COMMA = re.compile(r"\s*[-+\u2212]?\d+(,\d+)?([eE][-+]?\d+)?\s*")
# How C libraries print what Python calls nan and inf: -nan(ind), 1.#QNAN0, -1.#IND00, 1.#INF00.
_NOT_FINITE_IN_C = re.compile(
    r"(?P<sign>[-+]?)(nan\(\w*\)|nan[qs]|1[.,]#([qs]nan|ind|(?P<infinite>inf))0*(e\+0+)?)", re.I
)


class Table(NamedTuple):
    names: tuple[str, ...]  # the header's cells as written; empty when there is no header
    values: NDArray[np.float64]  # (rows, columns), with at least one row
    lines: NDArray[np.int64]  # (rows,): where each row is in the file, from 1
    first_line: int  # the header's, or else the first row's


def _lines(file: IO[str], empty: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Every line but # comments and empty rows, with its number. The empty ones go to `empty`."""
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if "\0" in line:
            raise Error("is not UTF-8 text (UTF-16, or a workbook?); save it as CSV UTF-8")
        if len(line) == _LONGEST_LINE:
            raise Error(f"line {number} is past {_LONGEST_LINE:,} characters; write a row a line")
        if not re.search(r'[^\s",;]', line):
            if len(empty) < _MOST_EMPTY_ROWS_KEPT:
                empty.append((number, line))
        elif not re.match(r"\s*#(\s|$)|sep=.$", line):  # a spreadsheet's #N/A is no comment
            yield number, line.rstrip("\n")


def _separator(row: str) -> str:
    """A comma separates only where nothing else does, since it may be a decimal comma."""
    row = re.sub(r'"[^"]*"', "0", row).strip()
    if ";" in row:
        return ";"
    if re.search(r",\s|\s,", row) or ("," in row and len(row.split()) == 1):
        return ","
    return " " if " " in row and "\t" not in row else "\t"


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    while cells and not cells[-1].strip():  # a separator after the last value is common
        cells.pop()
    return cells


def parse_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        if not (match := _NOT_FINITE_IN_C.fullmatch(cell.strip())):
            return None
        return float(match["sign"] + ("inf" if match["infinite"] else "nan"))


def _sample_row(start: list[str]) -> str:
    """A line to learn the table's form from. A title may start with a number too, but then the
    header follows it."""
    numeric = [bool(_STARTS_WITH_NUMBER.match(line)) for line in start]
    rows = [index for index, is_numeric in enumerate(numeric) if is_numeric]
    runs = [index for index in rows if all(numeric[index : index + 2])]
    return start[(runs or rows or [-1])[0]]


def _is_decimal_comma_column(start: list[str]) -> bool:
    """0,5 may be two columns as well, unless some line has only one."""
    rows = list(dropwhile(lambda line: not _DECIMAL_COMMA.fullmatch(line), start))
    header_and_rows = start[-len(rows) - 1 :]
    return all(map(_DECIMAL_COMMA.fullmatch, rows)) and not all("," in r for r in header_and_rows)


def _is_name(cell: str) -> bool:
    is_word = _STARTS_WITH_LETTER.match(cell) and not _WORDS_FOR_VALUES.fullmatch(cell.strip())
    return bool(is_word) and parse_number(cell) is None


def _is_heading(cells: list[str]) -> bool:
    """A damaged first row, such as one of n/a or of 50%, must not pass for one and vanish."""
    if len(cells) > 1 and len(set(cells)) == 1:
        return False
    return any(map(_is_name, cells)) and all(parse_number(cell) is None for cell in cells)


def _count_titles(start: list[tuple[int, list[str]]], width: int) -> int:
    """How many of the first lines are titles. Above a header, that is any text that cannot be a
    row of the table. With no header, it is one cell of words above several columns."""
    for index, (number, cells) in enumerate(start):
        if len(cells) == width and _is_heading(cells):
            is_followed_by_header = index + 1 < len(start) and _is_heading(start[index + 1][1])
            if not (is_followed_by_header and start[index + 1][0] > number + 1):
                return index
        elif len(cells) == width or (len(cells) > 1 and None not in map(parse_number, cells)):
            break
    is_title = (len(cells) == 1 < width and _is_heading(cells) for _, cells in start)
    return sum(takewhile(bool, is_title))


def _numbers(cells: list[str], line: int) -> Iterator[float]:
    for column, cell in enumerate(cells, 1):
        if (value := parse_number(cell)) is None:
            found = f"holds '{cell.strip()[:30]}'" if cell.strip() else "is empty"
            advice = "put a plain number there, or delete a row or column of notes"
            raise Error(f"line {line}, column {column} {found}; {advice}")
        yield value


def _check_length(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise Error(f"has more than {max_rows:,} rows, which is the limit; use a part of it")


class _DecimalMarks:
    """Watches that the points or commas in a table's numbers can only be decimal marks."""

    def __init__(self, separator: str) -> None:
        # Where semicolons part the columns, it is the point that may group thousands.
        self._grouping = "." if separator == ";" else ","
        self._first: dict[str, tuple[int, str]] = {}  # line and cell, by mark
        self._may_group = True

    def see(self, cells: list[str], line: int) -> None:
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._first:
                self._first[mark] = line, next(cell for cell in cells if mark in cell).strip()
        if len(self._first) == 2:
            raise Error(
                f"line {self._first['.'][0]} has a point in a number and line "
                f"{self._first[','][0]} a comma; use one decimal mark, and none between thousands"
            )
        if self._may_group and self._grouping in joined:
            self._may_group = all(_THOUSANDS.fullmatch(c) for c in cells if self._grouping in c)

    def check_at_end(self) -> None:
        if self._may_group and self._grouping in self._first:
            line, cell = self._first[self._grouping]
            raise Error(
                f"line {line} has {cell}, which may be a decimal or mark thousands; write "
                f"{cell.replace(self._grouping, '')} or {cell}0"
            )


def _guess_layout(start: list[tuple[int, str]], one_column: bool) -> tuple[str, int]:
    """The separator, and how many of the first lines are titles."""
    texts = [line for _, line in start]
    sample = _sample_row(texts)
    separator = _separator(sample)
    if one_column and separator == "," and _is_decimal_comma_column(texts):
        separator = "\t"
    in_cells = [(number, _cells(line, separator)) for number, line in start]
    return separator, _count_titles(in_cells, len(_cells(sample, separator)))


def _layout_of_header(
    start: list[tuple[int, str]], wanted: Collection[str]
) -> tuple[str, int] | None:
    """The same from the line that names most of `wanted`, which text in the rows cannot upset."""

    def count_wanted(layout: tuple[str, int]) -> int:
        cells = _cells(start[layout[1]][1], layout[0])
        return sum(cell.strip().lower() in wanted for cell in cells)

    best = max(product(";,\t ", range(len(start))), key=count_wanted)
    return best if count_wanted(best) > 1 else None


def _read(
    lines: Iterator[tuple[int, str]], max_rows: int, one_column: bool, wanted: Collection[str]
) -> Table:
    start = list(islice(lines, _MOST_HEADING_LINES + 1))
    if not start:
        raise Error("the file is empty; write a row of numbers on each line")
    separator, titles = _layout_of_header(start, wanted) or _guess_layout(start, one_column)
    start = start[titles:]
    names: tuple[str, ...] = ()
    first, cells = start[0][0], _cells(start[0][1], separator)
    if _is_heading(cells):
        names, start = tuple(map(str.strip, cells)), start[1:]
    unread = [n for n, name in enumerate(names) if wanted and name.lower() not in wanted]
    values, numbers = array("d"), array("q")
    width, marks = len(cells), _DecimalMarks(separator)
    for number, line in chain(start, lines):
        cells = _cells(line, separator)
        for column in unread:
            if column <= len(cells):  # an empty cell at the row's end has been dropped
                cells[column : column + 1] = ["nan"]
        _check_length(len(numbers) + 1, max_rows)
        values.extend(_numbers(cells, number))
        numbers.append(number)
        if len(cells) != width:
            raise Error(
                f"ragged rows: line {number} has {len(cells)} column(s) and line {first} has "
                f"{width}; give every row the same number, with one kind of separator"
            )
        marks.see(cells, number)
    if not numbers:
        raise Error("has no rows of numbers; write one on each line, below any header")
    marks.check_at_end()
    return Table(names, np.asarray(values).reshape(-1, width), np.asarray(numbers), first)


def _check_no_gaps(table: Table, empty: list[tuple[int, str]]) -> None:
    """In a single column, an empty row is how a missing value is saved."""
    spacings = np.diff(table.lines)
    is_double_spaced = len(spacings) > 1 and (spacings == 2).all()
    for number, line in empty:
        is_empty_cell = '"' in line and number > (table.first_line if table.names else 0)
        is_between_rows = table.lines[0] < number < table.lines[-1] and not is_double_spaced
        if is_empty_cell or is_between_rows:
            raise Error(f"line {number} is empty, as for a missing value; fill it in, or delete it")


def read_table(
    path: str | os.PathLike[str],
    max_rows: int,
    allow_nan: bool = False,
    one_column: bool = False,
    wanted: Collection[str] = (),
) -> Table:
    """Columns are parted by commas, semicolons, tabs or spaces. `allow_nan` allows infinity too.
    `one_column` says that the caller expects no more, so that 0,5 may be a number. With `wanted`
    names, in lower case, the header's other columns may hold anything, and are given as NaN."""
    with (
        errors_for_path(path),
        open(path, encoding="utf-8-sig", errors="replace") as file,
        parsing("table", "save it again as CSV"),
    ):
        if file.seekable():  # counting refuses a long file far sooner than parsing would
            rows = islice(_lines(file, []), _MOST_HEADING_LINES, _MOST_HEADING_LINES + max_rows + 1)
            _check_length(sum(1 for _ in rows), max_rows)
            file.seek(0)
        empty: list[tuple[int, str]] = []
        table = _read(_lines(file, empty), max_rows, one_column, wanted)
        if one_column and table.values.shape[1] == 1:
            _check_no_gaps(table, empty)
        if not (allow_nan or np.isfinite(table.values).all()):
            row, column = np.argwhere(~np.isfinite(table.values))[0]
            found = "NaN" if np.isnan(table.values[row, column]) else "infinite"
            raise Error(
                f"line {table.lines[row]}, column {column + 1} is {found}; "
                "put a finite number there"
            )
        return table
