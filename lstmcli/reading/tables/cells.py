"""What reading a table gives: a result for each cell, and the tables that they make."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from PIL import Image

from lstmcli.reading.result import Reading


@dataclass(frozen=True)
class Cell(Reading):
    """One place in a table. `table`, `row` and `column` count from 1, and are None for a page
    that has nothing to read or cannot be read."""

    table: int | None = None
    row: int | None = None
    column: int | None = None
    text: str | None = None
    confidence: float | None = None  # that the whole of `text` is right
    rotate: int | None = None  # degrees clockwise, after EXIF; `box` is in the page so turned
    is_words: bool = False  # in a heading or a column of words, so there is nothing to check
    doubt: str | None = None  # why its table's rows or columns may be wrong
    # Only where the reader was asked for them: a JPEG of writing that is not `ok`, a photo of the
    # page, which its cells share, and this cell's corners in that photo.
    picture: bytes | None = field(default=None, repr=False, compare=False)
    photo: Image.Image | None = field(default=None, repr=False, compare=False)
    outline: list[tuple[float, float]] | None = field(default=None, repr=False, compare=False)

    @property
    def passes_strict(self) -> bool:
        if self.table is None:
            return self.status == "blank"
        return self.status in ("ok", "blank") or self.is_words

    @property
    def needs_checking(self) -> bool:
        return self.status in ("unsure", "several") and not self.is_words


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


def tables_of(cells: Iterable[Cell]) -> list[Table]:
    """`cells` are one page's, in the order that they were read."""
    tables = []
    for number, own in groupby(cells, lambda cell: cell.table):
        if number is not None:
            rows = [list(row) for _, row in groupby(own, lambda cell: cell.row)]
            first = rows[0][0]
            page, rotate = first.page or 1, first.rotate or 0
            tables.append(Table(first.path, page, number, rotate, first.doubt, rows))
    return tables
