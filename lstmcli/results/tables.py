"""What `table` gives."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from lstmcli.page.geometry import Quad
from lstmcli.results.numbers import Entry
from lstmcli.results.pages import PageResult


@dataclass(frozen=True, kw_only=True)
class Cell(Entry):
    """One place in a table. `table`, `row` and `column` count from 1, and are None for a page
    that has nothing to read or cannot be read."""

    table: int | None = None
    row: int | None = None
    column: int | None = None
    rotate: int | None = None  # degrees clockwise, after EXIF; `box` is in the page so turned
    is_words: bool = False  # in a heading or a column of words, so there is nothing to check
    # In one of the rows that name the columns.
    is_heading: bool = field(default=False, repr=False, compare=False)
    # It reaches over further places.
    is_merged: bool = field(default=False, repr=False, compare=False)
    # In the picture; None for those further places.
    outline: Quad | None = field(default=None, repr=False, compare=False)

    @property
    def passes_strict(self) -> bool:
        return self.status != "error" and not self.needs_checking

    @property
    def needs_checking(self) -> bool:
        return super().needs_checking and not self.is_words


@dataclass(frozen=True)
class Table:
    """One grid of a page."""

    path: str | None
    page: int
    number: int  # from 1, which is the page's largest
    rotate: int  # degrees clockwise that the page was turned
    doubt: str | None  # why its rows or columns may be wrong
    rows: list[list[Cell]]

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]


def tables_of(page: PageResult[Any]) -> list[Table]:
    cells = (each for each in page.readings if isinstance(each, Cell))
    return [
        Table(
            page.path,
            page.page or 1,
            number,
            page.rotate,
            page.doubts.get(number),
            [list(row) for _, row in groupby(own, lambda cell: cell.row)],
        )
        for number, own in groupby(cells, lambda cell: cell.table)
        if number is not None
    ]
