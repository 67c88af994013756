"""Finding the ruled tables on a page.

Patches of paper show roughly where a table is. In a view of that place from straight above, its
rules are traced, and those that meet make its rows and columns."""

import math

import numpy as np
from PIL import ImageOps

from lstmcli.imaging import patches
from lstmcli.imaging.filters import Array, dilate, flip
from lstmcli.imaging.lattice import assemble
from lstmcli.imaging.mesh import Grid, check_cell_count, quad_areas, view_around
from lstmcli.imaging.perspective import UNIT, overhead_view, project
from lstmcli.imaging.rules import line_darkness, trace_rules
from lstmcli.inputs.pictures import Picture

_FEWEST_CELLS = 3  # two boxes side by side may be a letter, such as a B
_MOST_VIEWS = 5  # of one table, each reaching further than the last
_MOST_FAILURES = 8  # groups of patches that prove no table, before the smaller ones are given up
_FINEST = 0.3  # of the cells of the page's first table; a finer lattice is print or cloth
_RESCALED = 0.7  # if the cells prove this much smaller than the patches, they are viewed closer
# Squared paper is many squares of one size, most of them empty.
_FEWEST_SQUARES = 300
_UNEVEN = 0.2  # of a square's side
_WIDEST = 2.3  # squares, as where a line was missed; a column for names is wider
_MOST_FILLED = 0.4
_WRITTEN = (
    0.2  # of the paper's brightness: a square with anything this dark in its middle is filled
)
_DRAWN_CELL = 1.8  # squares; on such paper, only cells of this area and more can be a table's


def _unit(quads: Array) -> float:
    return float(np.median(patches.side_lengths(quads).min(axis=1)))


def _is_squared_paper(nodes: Array, dark: Array) -> bool:
    """`nodes` are in the view that `dark` is of."""
    x, y = ((nodes[1:, 1:] + nodes[:-1, :-1]) / 2).reshape(-1, 2).astype(int).T
    sides = np.concatenate(Grid(nodes, 0).sizes())
    sides /= np.median(sides)
    if len(x) < _FEWEST_SQUARES or sides.max() > _WIDEST or (abs(sides - 1) < _UNEVEN).mean() < 0.7:
        return False
    middles = dilate(dark, UNIT // 6)[y.clip(0, len(dark) - 1), x.clip(0, dark.shape[1] - 1)]
    return bool((middles > _WRITTEN).mean() < _MOST_FILLED)


def _grid_around(
    picture: Picture, quads: Array, is_light: bool, only_bold: bool
) -> tuple[Grid | None, bool]:
    """Also whether it is no table, but squared paper."""
    grid, is_paper = None, False
    for _ in range(_MOST_VIEWS):
        view = overhead_view(picture, quads, is_light)
        known = project(np.linalg.inv(view.to_picture), quads)
        dark = line_darkness(view.grey)
        across = trace_rules(view.grey, dark, known, only_bold)
        down = trace_rules(flip(view.grey), dark.T, known[..., ::-1], only_bold)
        lattice = assemble(across, down, known.mean(axis=1))
        if lattice is None:
            break
        nodes = project(view.to_picture, lattice.nodes)
        found = Grid(nodes, 0).quads
        check_cell_count(len(found))
        grid = Grid(nodes, _unit(found), lattice.merged, lattice.doubt)
        if is_paper := _is_squared_paper(lattice.nodes, dark):
            break
        first, last = lattice.nodes.min(axis=(0, 1)), lattice.nodes.max(axis=(0, 1))
        room = np.concatenate([first, view.grey.shape[::-1] - last])
        if not (view.open_sides & (room < UNIT)).any() and grid.unit > _RESCALED * _unit(quads):
            break
        quads = found
    return grid, is_paper


def find_grids(picture: Picture, is_light: bool = False) -> list[Grid]:
    """The largest comes first. With `is_light`, the rules are lighter than the page."""
    size = np.array(picture.size)
    page, _ = view_around(picture, np.array([(0, 0), size]), math.sqrt(patches.AREA / size.prod()))
    grey = ImageOps.invert(page.convert("L")) if is_light else page.convert("L")
    grids: list[Grid] = []
    failures, square = 0, 0.0  # the area of one, if the paper is squared
    for group in patches.find_patches(grey):
        quads = group * size / grey.size
        for each in grids:
            quads = quads[~each.holds(quads.mean(axis=1))]
        if len(quads) < max(2, len(group) / 4):
            continue
        if grids and _unit(quads) < _FINEST * grids[0].unit:
            continue
        if np.median(quad_areas(quads)) < _DRAWN_CELL * square:
            continue
        grid, is_paper = _grid_around(picture, quads, is_light, only_bold=square > 0)
        if is_paper:
            square = float(np.median(quad_areas(quads)))
        elif (
            grid
            and len(grid.quads) >= _FEWEST_CELLS
            and not any(each.holds(grid.quads.mean(axis=1)).any() for each in grids)
        ):
            grids.append(grid)
            check_cell_count(sum(len(each.quads) for each in grids))
        elif (failures := failures + 1) == _MOST_FAILURES:
            break
    return sorted(grids, key=lambda grid: -grid.area)
