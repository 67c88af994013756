"""The two layouts that a page of tables may have."""

from lstmcli.layout.rules.grids import find_grids
from lstmcli.layout.rules.unruled import grid_of_writing
from lstmcli.layout.tables import TableLayout
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture

_DARK_PAGE = 110  # of 255; on a darker page the lines may be light


def ruled_layout(picture: Picture, ink: str) -> TableLayout:
    grids = find_grids(picture, ink == "light")
    if grids or ink != "auto":
        return TableLayout(grids, picture.size, ink)
    is_dark = picture.view(Box(0, 0, *picture.size), 1000).mean() < _DARK_PAGE
    return TableLayout(find_grids(picture, is_light=True) if is_dark else [], picture.size, "light")


def layout_of_writing(picture: Picture, ink: str, is_sideways: bool = False) -> TableLayout:
    """A row for each line of writing, and a column wherever the entries line up."""
    grid = grid_of_writing(picture, ink, is_sideways)
    return TableLayout([grid] if grid else [], picture.size, ink)
