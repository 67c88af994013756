"""Finding the ruled tables on a page.

Patches of paper show roughly where a table is. In a view of that place from straight above, its
rules are traced, and those that meet make its rows and columns."""

import math
from dataclasses import replace

import numpy as np
from PIL import ImageOps

from lstmcli.layout.grid import Grid, check_cell_count, quad_areas, view_around
from lstmcli.layout.regions import Span
from lstmcli.layout.rules import contents, patches
from lstmcli.layout.rules.lattice import Lattice, assemble
from lstmcli.layout.rules.perspective import UNIT, overhead_view, project
from lstmcli.layout.rules.rules import Ruling, line_darkness, trace_rules
from lstmcli.page.filters import Array, transposed
from lstmcli.page.picture import Picture

_FEWEST_CELLS = 3  # two boxes side by side may be a letter, such as a B
_MOST_VIEWS = 5  # of one table, each reaching further than the last
_MOST_FAILURES = 8  # groups of patches that prove no table, before the smaller ones are given up
_FINEST = 0.3  # of the cells of the page's first table; a finer lattice is print or cloth
_RESCALED = 0.7  # if the cells prove this much smaller than the patches, they are viewed closer
_MOSTLY_FOUND = 0.6
_DRAWN_CELL = 1.8  # squares; on squared paper, only cells of this area and more can be a table's


def _unit(quads: Array) -> float:
    return float(np.median(patches.side_lengths(quads).min(axis=1)))


def _with_shaded_ends(lattice: Lattice, grey: Array) -> Lattice:
    """With a row for a heading that is a band of colour. The page may be any way up."""
    nodes, merged = lattice.nodes, np.array(lattice.merged, int).reshape(-1, 4)
    for _ in range(4):
        if height := contents.heading_height(nodes, grey):
            nodes, merged = (
                np.vstack([nodes[:1] - [0, height], nodes]),
                merged + np.eye(4, dtype=int)[0],
            )
        # A quarter turn anticlockwise.
        row, column, rows, columns = merged.T
        merged = np.stack([nodes.shape[1] - 1 - column - columns, row, columns, rows], 1)
        nodes = np.rot90(np.stack([nodes[..., 1], grey.shape[1] - nodes[..., 0]], 2))
        grey = np.rot90(grey)
    return Lattice(nodes, tuple(Span(*each) for each in merged.tolist()), lattice.doubt)


def _grid_around(picture: Picture, quads: Array, ruling: Ruling) -> tuple[Grid | None, bool]:
    """Also whether it is no table, but squared paper."""
    grid, is_paper, is_cut = None, False, False
    for _ in range(_MOST_VIEWS):
        view = overhead_view(picture, quads, ruling.is_light)
        known = project(np.linalg.inv(view.to_picture), quads)
        dark = line_darkness(view.grey)
        across = trace_rules(view.grey, dark, known, ruling)
        down = trace_rules(transposed(view.grey), dark.T, known[..., ::-1], ruling)
        lattice = assemble(across, down, known.mean(axis=1))
        if lattice is None:
            break
        lattice = _with_shaded_ends(lattice, view.grey)
        nodes = project(view.to_picture, lattice.nodes)
        found = Grid(nodes, 0).quads
        check_cell_count(len(found))
        unit, heights = _unit(found), contents.writing_heights(lattice.nodes, dark)
        grid = Grid(nodes, unit * contents.writing_scale(heights), lattice.merged, lattice.doubt)
        if is_paper := contents.is_squared_paper(lattice.nodes, heights):
            break
        first, last = lattice.nodes.min(axis=(0, 1)), lattice.nodes.max(axis=(0, 1))
        room = np.concatenate([first, view.grey.shape[::-1] - last])
        is_cut = bool((view.open_sides & (room < UNIT)).any())
        if not is_cut and unit > _RESCALED * _unit(quads):
            break
        quads = found
    if grid and is_cut:
        grid = replace(grid, doubt="its lines could not be followed to their ends")
    return grid, is_paper


def _is_plain(grid: Grid, quads: Array) -> bool:
    """Mended lines can make a grid out of writing on lined paper, but seldom one whose cells were
    mostly found as patches, with nothing in doubt."""
    found = grid.holds(quads.mean(axis=1)).sum()
    return bool(found > _MOSTLY_FOUND * len(grid.quads) and not (grid.doubt or grid.merged))


def find_grids(picture: Picture, is_light: bool = False) -> list[Grid]:
    """The largest comes first. With `is_light`, the rules are lighter than the page."""
    size = np.array(picture.size)
    page, _ = view_around(picture, np.array([(0, 0), size]), math.sqrt(patches.AREA / size.prod()))
    grey = ImageOps.invert(page.convert("L")) if is_light else page.convert("L")
    grids: list[Grid] = []
    failures, square = 0, 0.0  # the area of one, if the paper is squared
    for group, is_broken in patches.find_patches(grey):
        quads = group * size / grey.size
        for each in grids:
            quads = quads[~each.holds(quads.mean(axis=1))]
        if len(quads) < max(2, len(group) / 4):
            continue
        finest = _FINEST * grids[0].unit if grids else 0
        if _unit(quads) < finest:
            continue
        if np.median(quad_areas(quads)) < _DRAWN_CELL * square:
            continue
        grid, is_paper = _grid_around(picture, quads, Ruling(is_light, is_broken, square > 0))
        if is_paper:
            square = float(np.median(quad_areas(quads)))
        elif (
            grid
            and len(grid.quads) >= _FEWEST_CELLS
            and _unit(grid.quads) >= finest
            and (not is_broken or _is_plain(grid, quads))
            and not any(each.holds(grid.quads.mean(axis=1)).any() for each in grids)
        ):
            grids.append(grid)
            check_cell_count(sum(len(each.quads) for each in grids))
        elif (failures := failures + 1) == _MOST_FAILURES:
            break
    return sorted(grids, key=lambda grid: -grid.area)
