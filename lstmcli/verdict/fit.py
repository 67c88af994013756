"""Whether a grid fits the writing that was found in its cells."""

from collections import Counter
from collections.abc import Sequence

from lstmcli.layout.grid import Grid
from lstmcli.reasons import ASTRIDE, SEVERAL_IN_CELL, WIDE_GAP, Reason
from lstmcli.results import Cell

_MISFIT = 0.3  # of the written cells; if more hold several lines or lie astride, the grid is wrong
_DOUBLE = 1.6  # times the usual height; a row that high may be two


def _having(cells: Sequence[Cell], *wanted: Reason) -> list[Cell]:
    return [cell for cell in cells if any(each in cell.reasons for each in wanted)]


def is_misfit(cells: Sequence[Cell]) -> bool:
    """Whether the writing pays no heed to the grid, as on squared paper."""
    written = sum(cell.status != "blank" for cell in cells)
    return len(_having(cells, ASTRIDE, SEVERAL_IN_CELL)) > max(1, _MISFIT * written)


def doubt_about(grid: Grid, cells: Sequence[Cell]) -> str | None:
    """Why numbers may be in the wrong row or column."""
    written = [cell for cell in cells if cell.status != "blank"]
    stacked = Counter(cell.row for cell in _having(written, SEVERAL_IN_CELL))
    astride = Counter(cell.row for cell in _having(written, ASTRIDE))
    heights, _ = grid.sizes()
    usual = sorted(heights)[len(heights) // 2]
    for row, count in sorted(Counter(cell.row or 0 for cell in written).items()):
        if stacked[row] and (heights[row - 1] > _DOUBLE * usual or not grid.is_ruled):
            return f"row {row} may be two rows"
        if astride[row] >= max(3, 2 * _MISFIT * count):
            return f"a line runs through the writing of row {row}"
    double = Counter(cell.column for cell in _having(written, WIDE_GAP, SEVERAL_IN_CELL))
    for column, count in sorted(Counter(cell.column or 0 for cell in written).items()):
        if double[column] >= max(3, 2 * _MISFIT * count):
            return f"column {column} may be two columns"
    return "the writing does not keep to the cells" if is_misfit(cells) else grid.doubt
