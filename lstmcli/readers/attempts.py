"""Comparing the whole results that a page gives in two layouts."""

from lstmcli.layout.tables import TableLayout
from lstmcli.reasons import AMONG_WORDS, GRID_IN_DOUBT
from lstmcli.results import Cell, PageResult
from lstmcli.verdict.fit import is_misfit

_SMALL_TABLE, _FEW_DIGITS = 20, 3  # cells, and sure digits in them


def _sure_digits(cells: list[Cell]) -> int:
    """Whatever is thought of the table that they are in."""
    plain = (cell for cell in cells if {AMONG_WORDS, GRID_IN_DOUBT}.issuperset(cell.reasons))
    return sum(len(cell.text or "") for cell in plain)


def holds_the_writing(layout: TableLayout, result: PageResult[Cell]) -> bool:
    """A logo does not, nor do a few letters that touch the lines of their paper."""
    if all(cell.status == "blank" for cell in result.readings):
        return layout.wanted is not None
    tables = [table.cells for table in result.tables]
    is_small = (
        all(len(grid.quads) < _SMALL_TABLE for grid in layout.grids)
        if layout.wanted
        else all(len(cells) < _SMALL_TABLE for cells in tables)
    )
    is_slight = is_small and all(_sure_digits(cells) < _FEW_DIGITS for cells in tables)
    return not (is_slight or is_misfit(tables[0]))


def most_legible(results: list[PageResult[Cell]]) -> PageResult[Cell]:
    """The first of them, if none is better."""
    return max(results, key=lambda result: (_sure_digits(result.readings), bool(result.tables)))
