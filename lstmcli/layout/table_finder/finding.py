"""The tables of a page, and the writing that stands outside them."""

from lstmcli.layout.grid import Grid, check_cell_count
from lstmcli.layout.table_finder.grids import grid_of
from lstmcli.layout.table_finder.looks import look_at_tables
from lstmcli.layout.table_finder.maps import Maps
from lstmcli.page.filters import Array
from lstmcli.page.picture import Picture

_FEWEST_CELLS = 2


def find_grids(picture: Picture, page: Maps) -> list[Grid]:
    """The largest first."""
    grids: list[Grid] = []
    for patch in look_at_tables(picture, page):
        grid = grid_of(patch)
        if grid is None or len(grid.quads) < _FEWEST_CELLS:
            continue
        if not any(each.holds(grid.quads.mean(axis=1)).mean() > 0.5 for each in grids):
            grids.append(grid)
            check_cell_count(sum(len(each.quads) for each in grids))
    return sorted(grids, key=lambda grid: -grid.area)


def lines_outside(page: Maps, grids: list[Grid]) -> Array:
    """As `Maps.lines`, without those in a table."""
    quads = page.lines
    for grid in grids:
        quads = quads[~grid.holds(quads.mean(axis=1))]
    return quads
