"""A view of the page from straight above, worked out from the edges of some of its cells."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.layout.grid import view_around
from lstmcli.layout.rules.patches import side_lengths
from lstmcli.page.filters import Array
from lstmcli.page.picture import Picture

UNIT = 32  # pixels of the view for the shorter side of a usual cell
_AROUND = 8 * UNIT  # how far the view reaches past the cells that it was given
_LARGEST = 6_000_000  # pixels, which bounds the memory; a larger table is viewed less closely
_STRAY = 0.03  # radians; an edge this far from the others' direction counts half
_STEEPEST = 0.3  # the most that perspective may change the distance, from the middle to an edge


class Overhead(NamedTuple):
    grey: Array  # (height, width)
    to_picture: Array  # (3, 3), for `project`
    open_sides: Array  # left, top, right, bottom: whether the page goes on past the view


def project(matrix: Array, points: Array) -> Array:
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[..., :2] / moved[..., 2:])


def _vanishing_point(edges: Array, middles: Array, way: Array) -> Array:
    """Where those of `edges` (n, 2) that run along `way` would meet, as x, y and 1 / distance."""
    normal = np.array([-way[1], way[0]])
    along = np.abs(edges @ way) > np.abs(edges @ normal)
    edges, middles = edges[along], middles[along]
    lengths = np.linalg.norm(edges, axis=1)
    normals = edges[:, ::-1] * [-1, 1] / lengths[:, None]
    terms = np.stack([normals @ normal, -(normals * middles).sum(axis=1)], 1)
    wanted, weights = -normals @ way, lengths / lengths.mean()
    # Cells that lie close together say little of perspective, so it is held towards none.
    restraint = np.diag([1e-6, (4 * UNIT) ** 2])
    for _ in range(4):
        turn, nearness = np.linalg.solve(
            terms.T * weights @ terms + restraint, terms.T * weights @ wanted
        )
        weights = (
            lengths / lengths.mean() / (1 + ((terms @ [turn, nearness] - wanted) / _STRAY) ** 2)
        )
    limit = _STEEPEST / (np.abs(middles @ way).max() + _AROUND / 2)
    return np.array([*(way + turn * normal), np.clip(nearness, -limit, limit)])


def overhead_view(picture: Picture, quads: Array, is_light: bool) -> Overhead:
    """`quads` (cells, 4, 2) are in the picture. Light lines come out dark."""
    unit, centre = np.median(side_lengths(quads).min(axis=1)), quads.mean(axis=(0, 1))
    local = (quads - centre) * UNIT / unit
    edges = (np.roll(local, -1, axis=1) - local).reshape(-1, 2)
    middles = local.reshape(-1, 2) + edges / 2
    directions = edges @ [1, 1j]
    angle = np.angle((directions**4 / np.abs(directions) ** 3).sum()) / 4
    ways = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    from_flat = np.stack([*(_vanishing_point(edges, middles, way) for way in ways), [0, 0, 1]], 1)
    to_picture = np.array([[unit / UNIT, 0, centre[0]], [0, unit / UNIT, centre[1]], [0, 0, 1]])
    to_picture = to_picture @ from_flat
    to_flat = np.linalg.inv(to_picture)

    cells = project(to_flat, quads).reshape(-1, 2)
    first, last = cells.min(axis=0) - _AROUND, cells.max(axis=0) + _AROUND
    page, open_sides = _corners_of(np.zeros(2), np.array(picture.size)), np.ones(4, bool)
    if (page @ to_flat[2, :2] + to_flat[2, 2] > 0).all():  # or the horizon is in the picture
        page = project(to_flat, page)
        least, most = page.min(axis=0) - UNIT / 2, page.max(axis=0) + UNIT / 2
        open_sides = np.concatenate([first > least, last < most])
        first, last = np.maximum(first, least), np.minimum(last, most)
    step = max(1, np.sqrt((last - first).prod() / _LARGEST))
    size = ((last - first) / step).astype(int)
    to_picture = to_picture @ [[step, 0, first[0]], [0, step, first[1]], [0, 0, 1]]

    corners = project(to_picture, _corners_of(np.zeros(2), size))
    source, within = view_around(picture, corners, UNIT / unit / step)
    scale = np.ptp(within, axis=0) / np.ptp(corners, axis=0)
    shift = within[0] - corners[0] * scale
    matrix = [[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]] @ to_picture
    grey = source.convert("L").transform(
        (int(size[0]), int(size[1])),
        Image.Transform.PERSPECTIVE,
        (matrix / matrix[2, 2]).ravel()[:8].tolist(),
        Image.Resampling.BILINEAR,
        fillcolor=0 if is_light else 255,
    )
    return Overhead(
        255 - np.asarray(grey) if is_light else np.asarray(grey), to_picture, open_sides
    )


def _corners_of(first: Array, last: Array) -> Array:
    return np.array([first, [last[0], first[1]], last, [first[0], last[1]]], float)
