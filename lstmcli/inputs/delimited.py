"""A table of numbers in a text file, as a program prints it or a spreadsheet saves it."""

import os
import re
import sys
from array import array
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, dropwhile, islice, takewhile
from typing import IO, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing
from lstmcli.inputs.dialect import (
    MOST_TITLE_LINES,
    cells_of,
    header_among,
    separator_of,
    text_lines,
)

_MOST_EMPTY_ROWS_KEPT = 1000
_MOST_ROWS_HELD = 100_000  # while their marks could be decimal or part thousands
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


class Line(NamedTuple):
    number: int  # from 1
    text: str


class Table(NamedTuple):
    names: tuple[str, ...]  # the header's cells as written; empty when there is no header
    values: NDArray[np.float64]  # (rows, columns), with at least one row
    lines: NDArray[np.int64]  # (rows,): where each row is in the file, from 1
    first_line: Line  # the header, or else the first row


Row = tuple[int, list[float]]  # its line, from 1, and its values


class Rows(NamedTuple):
    """A table whose rows are read as they are asked for."""

    names: tuple[str, ...]
    rows: Iterator[Row]
    first_line: Line


def _lines(file: IO[str], empty: deque[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Every line but # comments and empty rows, with its number. The empty ones go to `empty`."""
    for number, line in enumerate(text_lines(file), 1):
        if not re.search(r'[^\s",;]', line):
            if len(empty) < _MOST_EMPTY_ROWS_KEPT:
                empty.append((number, line))
        elif not re.match(r"\s*#(\s|$)|sep=.$", line):  # a spreadsheet's #N/A is no comment
            yield number, line.rstrip("\n")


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

    @property
    def is_unsure(self) -> bool:
        return self._may_group and self._grouping in self._first

    def check_at_end(self) -> None:
        if self.is_unsure:
            line, cell = self._first[self._grouping]
            raise Error(
                f"line {line} has {cell}, which may be a decimal or mark thousands; write "
                f"{cell.replace(self._grouping, '')} or {cell}0"
            )


def _layout(start: list[tuple[int, str]], one_column: bool) -> tuple[str, int]:
    """The separator, and how many of the first lines are titles."""
    texts = [line for _, line in start]
    sample = _sample_row(texts)
    # Between spaces, a comma within a number is its decimal mark.
    numbers = [parse_number(word) for word in sample.split() if word.strip(",") == word]
    is_spaced = len(numbers) == len(sample.split()) > 1 and None not in numbers
    separator = separator_of(sample.replace(",", ".") if is_spaced else sample)
    if one_column and separator == "," and _is_decimal_comma_column(texts):
        separator = "\t"
    in_cells = [(number, cells_of(line, separator)) for number, line in start]
    return separator, _count_titles(in_cells, len(cells_of(sample, separator)))


class _Gaps:
    """In a single column, an empty row is how a missing value is saved, unless every row has one
    after it."""

    def __init__(self, empty: deque[tuple[int, str]], header_line: int) -> None:
        self._empty, self._header_line = empty, header_line
        self._last = self._first_gap = self._rows = 0
        self._is_double_spaced = True

    @property
    def is_unsure(self) -> bool:
        return bool(self._first_gap) and self._rows < 3

    def see(self, line: int) -> None:
        self._is_double_spaced &= not self._rows or line == self._last + 2
        self._take_empty_rows(line, is_between_rows=self._rows > 0)
        self._last, self._rows = line, self._rows + 1
        if self._first_gap and not self._is_double_spaced:
            self._refuse(self._first_gap)

    def check_at_end(self) -> None:
        self._take_empty_rows(sys.maxsize, is_between_rows=False)
        if self.is_unsure:
            self._refuse(self._first_gap)

    def _take_empty_rows(self, before: int, is_between_rows: bool) -> None:
        while self._empty and self._empty[0][0] < before:
            number, text = self._empty.popleft()
            if '"' in text and number > self._header_line:
                self._refuse(number)
            self._first_gap = self._first_gap or number * is_between_rows

    def _refuse(self, line: int) -> NoReturn:
        raise Error(f"line {line} is empty, as for a missing value; fill it in, or delete it")


def _first_lines(lines: Iterator[tuple[int, str]], is_live: bool) -> list[tuple[int, str]]:
    """Enough to tell the layout by. A pipe is not waited on beyond its first row of numbers."""
    start = []
    for line in islice(lines, MOST_TITLE_LINES + 1):
        start.append(line)
        if is_live and _STARTS_WITH_NUMBER.match(line[1]):
            break
    if not start:
        raise Error("the file is empty; write a row of numbers on each line")
    return start


def open_text(path: str | os.PathLike[str] | int) -> IO[str]:
    return open(path, encoding="utf-8-sig", errors="replace", closefd=not isinstance(path, int))


def read_rows(
    file: IO[str],
    one_column: bool = False,
    wanted: Collection[str] = (),
    may_be_blank: Collection[str] = (),
    is_live: bool = False,
) -> Rows:
    """Columns are parted by commas, semicolons, tabs or spaces. `one_column` says that the caller
    expects no more, so that 0,5 may be a number. With `wanted` names, in lower case, the header's
    other columns may hold anything. They are given as NaN, as are empty cells of `may_be_blank`."""
    empty: deque[tuple[int, str]] = deque()
    lines = _lines(file, empty)
    start = _first_lines(lines, is_live)
    header = header_among([line for _, line in start], wanted)
    separator, titles = (
        _layout(start, one_column) if header is None else (separator_of(start[header][1]), header)
    )
    start = start[titles:]
    names: tuple[str, ...] = ()
    first, cells = Line(*start[0]), cells_of(start[0][1], separator)
    if header is not None or _is_heading(cells):
        names, start = tuple(map(str.strip, cells)), start[1:]
    unread = [n for n, name in enumerate(names) if wanted and name.lower() not in wanted]
    blankable = [n for n, name in enumerate(names) if name.lower() in may_be_blank]
    width, marks = len(cells), _DecimalMarks(separator)
    gaps = _Gaps(empty, first.number if names else 0) if one_column and width == 1 else None

    def rows() -> Iterator[Row]:
        held: list[Row] = []  # until their meaning is sure
        number = 0
        for number, line in chain(start, lines):
            cells = cells_of(line, separator)
            for column in sorted(unread + blankable) if blankable else unread:
                # An empty cell at the row's end has been dropped.
                is_kept = column in blankable and "".join(cells[column : column + 1]).strip()
                if column <= len(cells) and not is_kept:
                    cells[column : column + 1] = ["nan"]
            if len(cells) < width <= len(cells) + len(line) - len(line.rstrip(";,\t")):
                cells.append("")  # a row that is not short, but ends in an empty cell
            held.append((number, list(_numbers(cells, number))))
            if len(cells) != width:
                raise Error(
                    f"ragged rows: line {number} has {len(cells)} column(s) and line "
                    f"{first.number} has {width}; give every row the same number, with one kind "
                    "of separator"
                )
            marks.see(cells, number)
            if gaps:
                gaps.see(number)
            if len(held) > _MOST_ROWS_HELD:
                marks.check_at_end()
            if not (marks.is_unsure or (gaps and gaps.is_unsure)):
                yield from held
                held = []
        if not number:
            raise Error("has no rows of numbers; write one on each line, below any header")
        marks.check_at_end()
        if gaps:
            gaps.check_at_end()

    return Rows(names, rows(), first)


def read_table(
    path: str | os.PathLike[str],
    max_rows: int,
    allow_nan: bool = False,
    one_column: bool = False,
    wanted: Collection[str] = (),
    may_be_blank: Collection[str] = (),
) -> Table:
    """All that `read_rows` gives. `allow_nan` allows infinity too."""
    with errors_for_path(path), open_text(path) as file, parsing("table", "save it again as CSV"):
        if file.seekable():  # counting refuses a long file far sooner than parsing would
            lines = islice(_lines(file, deque()), MOST_TITLE_LINES, None)
            _check_length(sum(1 for _ in islice(lines, max_rows + 1)), max_rows)
            file.seek(0)
        names, rows, first = read_rows(file, one_column, wanted, may_be_blank)
        values, numbers = array("d"), array("q")
        for number, row in rows:
            _check_length(len(numbers) + 1, max_rows)
            values.extend(row)
            numbers.append(number)
        table = Table(names, np.reshape(values, (len(numbers), -1)), np.asarray(numbers), first)
        if not (allow_nan or np.isfinite(table.values).all()):
            index, column = np.argwhere(~np.isfinite(table.values))[0]
            found = "NaN" if np.isnan(table.values[index, column]) else "infinite"
            raise Error(
                f"line {table.lines[index]}, column {column + 1} is {found}; "
                "put a finite number there"
            )
        return table
