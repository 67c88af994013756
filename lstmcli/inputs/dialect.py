"""The lines of a CSV, and what parts their cells."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from typing import IO

from lstmcli.errors import Error

MOST_TITLE_LINES = 10
_LONGEST_LINE = 10_000_000
# By preference. A comma may be a decimal mark, and a space may only follow another separator.
_SEPARATORS = ";\t, "


def text_lines(file: IO[str]) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if "\0" in line:
            raise Error("is not UTF-8 text (UTF-16, or a workbook?); save it as CSV UTF-8")
        if len(line) == _LONGEST_LINE:
            raise Error(f"has a line past {_LONGEST_LINE:,} characters; write a row a line")
        yield line


def separator_of(line: str) -> str:
    """A line of one cell gets a tab, which no cell holds."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:  # what is quoted says nothing of the separator
        return sniffer.sniff(re.sub(r'"[^"]*"', "0", line).strip()[:1000], _SEPARATORS).delimiter
    except csv.Error:
        return "\t"


def cells_of(line: str, separator: str) -> list[str]:
    """Without the empty ones at its end, since a separator after the last value is common."""
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def names_in(line: str) -> list[str]:
    """A header's cells, in lower case."""
    cells = next(csv.reader([line], delimiter=separator_of(line), skipinitialspace=True), [])
    return [cell.strip().lower() for cell in cells]


def header_among(lines: Sequence[str], wanted: Collection[str]) -> int | None:
    """Which line names most of `wanted`, and at least two of them, or the only one."""
    counts = [sum(name in wanted for name in names_in(line)) for line in lines]
    return counts.index(max(counts)) if max(counts) >= min(2, len(wanted)) > 0 else None
