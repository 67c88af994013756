"""Where a grid does not fit the writing that was found in its cells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lstmcli.reasons import ASTRIDE, SEVERAL_IN_CELL, WIDE_GAP, Reason
from lstmcli.results.tables import Cell

_MISFIT = 0.3  # of the written cells; if more hold several lines or lie astride, the grid is wrong
_MOST = 0.6  # of the written cells of a row or a column
_FEWEST = 3  # cells that make a pattern


class Misfit(NamedTuple):
    """Why the numbers of a row, a column or else the whole table may be in the wrong place."""

    cause: str
    row: int | None = None
    column: int | None = None

    def touches(self, cell: Cell) -> bool:
        return self.row in (None, cell.row) and self.column in (None, cell.column)


def _having(cells: Sequence[Cell], *wanted: Reason) -> list[Cell]:
    return [cell for cell in cells if any(each in cell.reasons for each in wanted)]


def misfits(cells: Sequence[Cell]) -> Iterator[Misfit]:
    written = [cell for cell in cells if cell.status != "blank" and not cell.is_words]
    if len(_having(written, ASTRIDE, SEVERAL_IN_CELL)) > max(_FEWEST, _MISFIT * len(written)):
        yield Misfit("the writing does not keep to the cells")
    stacked = Counter(cell.row for cell in _having(written, SEVERAL_IN_CELL))
    astride = Counter(cell.row for cell in _having(written, ASTRIDE))
    for row, count in Counter(cell.row for cell in written).items():
        if stacked[row] >= max(2, _MISFIT * count):
            yield Misfit(f"row {row} may be two rows", row=row)
        elif astride[row] >= max(_FEWEST, _MOST * count):
            yield Misfit(f"a line runs through the writing of row {row}", row=row)
    double = Counter(cell.column for cell in _having(written, WIDE_GAP))
    for column, count in Counter(cell.column for cell in written).items():
        if double[column] >= max(_FEWEST, _MOST * count):
            yield Misfit(f"column {column} may be two columns", column=column)
