"""The first sign of a table: four-sided patches of paper, side by side between dark lines.

A few of a table's cells are enough. They give its place, its slant and the size of its cells."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image, ImageFilter

from lstmcli.layout.grid import check_cell_count, cross, quad_areas
from lstmcli.page.filters import Array, Mask, Runs, close, open_down, runs

AREA = 1_000_000  # pixels of the page that are searched
_WIDEST_LINE = 7  # pixels either side of its middle; anything wider is a shadow or a desk
DARK_LEVEL = 16  # of 255; keeps the noise of a dark page from passing for lines
# Shares of the paper's brightness. A faint rule needs a low one, and rough paper a high one.
_LINE_DARKNESS = (0.025, 0.06, 0.14, 0.3)
_LONGEST_BREAK = 12  # pixels
_PLENTY = 30  # patches in one group, which show that the lines are whole
_SHORTEST_SIDE = 7  # pixels; the loops of letters are smaller
_FILL = (0.6, 1.15)  # of its corners' area: writing takes some away, and a round patch has more
_LOPSIDED = 0.3  # of its shorter side: how far a corner may be from a parallelogram's
_LEAST_SINE = 0.75  # of the angle at a corner, about 50 degrees
_NEIGHBOUR = 0.35  # of its shorter side: this far past an edge lies the next cell
_COMPASS = np.array([(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)])


def darkness(grey: Array, paper: Array, dark_level: int = DARK_LEVEL) -> Array:
    """How much darker than `paper` each pixel is, as a share of it, so that shadows cancel."""
    share: Array = paper.astype(np.float32)
    share += dark_level
    np.divide(paper - grey, share, out=share)
    return share


def side_lengths(quads: Array) -> Array:
    return np.asarray(np.linalg.norm(np.roll(quads, -1, axis=1) - quads, axis=2))


def _corners(patches: Runs, chosen: Mask) -> Array:
    """(chosen, 4, 2): the patch's furthest points on the diagonals or, if it stands on a corner
    and so these enclose more, on the axes."""
    own = chosen[patches.labels]
    rows, labels = patches.rows[own], (np.cumsum(chosen) - 1)[patches.labels[own]]
    first, last = patches.lefts[own], patches.lefts[own] + patches.lengths[own] - 1
    furthest, order = np.empty((chosen.sum(), len(_COMPASS), 2)), np.arange(len(rows))
    for index, (across, down) in enumerate(_COMPASS):
        columns = last if across > 0 else first
        best = np.full(len(furthest), np.iinfo(np.int64).min)  # a distance, and whose it is
        np.maximum.at(best, labels, (across * columns + down * rows) * len(rows) + order)
        furthest[:, index] = np.stack([columns[best % len(rows)], rows[best % len(rows)]], 1) + 0.5
    upright, tipped = furthest[:, ::2], furthest[:, 1::2]
    return np.where((quad_areas(upright) >= quad_areas(tipped))[:, None, None], upright, tipped)


def _is_cell_like(quads: Array, areas: Array) -> Mask:
    lengths, enclosed = side_lengths(quads), quad_areas(quads)
    shortest = lengths.min(axis=1)
    lopsided = np.linalg.norm(quads[:, 0] + quads[:, 2] - quads[:, 1] - quads[:, 3], axis=1)
    corner = cross(quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0])
    areas = areas - lengths.sum(axis=1) / 2  # the corners are the middles of pixels
    return np.asarray(
        (shortest >= _SHORTEST_SIDE)
        & (_FILL[0] * enclosed < areas)
        & (areas < _FILL[1] * enclosed)
        & (lopsided < _LOPSIDED * shortest + 0.03 * lengths.max(axis=1))
        & (corner > _LEAST_SINE * lengths[:, 0] * lengths[:, 3])
    )


def _patches_at(patches: Runs, points: Array, width: int) -> Array:
    """The patch under each of `points` (..., 2), or -1."""
    x, y = np.moveaxis(points.astype(int), -1, 0)
    starts, wanted = patches.rows * width + patches.lefts, y * width + x.clip(0, width - 1)
    run = np.searchsorted(starts, wanted, side="right") - 1
    return np.where(
        (run >= 0) & (wanted < (starts + patches.lengths)[run]), patches.labels[run], -1
    )


def _groups(paper: Mask) -> Iterator[Array]:
    patches, (height, width) = runs(paper), paper.shape
    areas = np.bincount(patches.labels, patches.lengths)
    left, top, right, bottom = patches.boxes.T
    is_enclosed = (left > 0) & (top > 0) & (right < width) & (bottom < height)
    chosen = is_enclosed & (areas >= _SHORTEST_SIDE**2)
    if not chosen.any():
        return
    quads = _corners(patches, chosen)
    fits = _is_cell_like(quads, areas[chosen])
    quads, index = quads[fits], np.full(len(areas) + 1, -1)
    index[np.flatnonzero(chosen)[fits]] = range(len(quads))

    middles = (quads + np.roll(quads, -1, axis=1)) / 2
    outwards = middles - quads.mean(axis=1, keepdims=True)
    outwards /= np.linalg.norm(outwards, axis=2, keepdims=True)
    reach = 2 + _NEIGHBOUR * side_lengths(quads).min(axis=1)[:, None, None]
    neighbours = index[_patches_at(patches, middles + outwards * reach, width)].tolist()
    unseen = set(range(len(quads)))
    for first in range(len(quads)):
        group = [first] if first in unseen else []
        unseen.discard(first)
        for member in group:
            group += sorted(unseen.intersection(neighbours[member]))
            unseen.difference_update(neighbours[member])
        if len(group) > 1:
            check_cell_count(len(group))
            yield quads[group]


def _without_breaks(paper: Mask) -> Mask:
    """Closes the gaps of dashed or worn lines that run about level or upright."""
    return np.asarray(
        open_down(paper, _LONGEST_BREAK // 2) & open_down(paper.T, _LONGEST_BREAK // 2).T
    )


def _largest_first(papers: Iterable[Mask]) -> list[Array]:
    return sorted((group for paper in papers for group in _groups(paper)), key=len, reverse=True)


def find_patches(grey: Image.Image) -> list[tuple[Array, bool]]:
    """Groups of neighbouring patches, the most numerous first, each with whether its lines are
    broken. A group is (patches, 4, 2), with the corners clockwise. A table may give several."""
    pixels = np.asarray(grey.filter(ImageFilter.GaussianBlur(0.7)))
    dark = darkness(pixels, close(pixels, _WIDEST_LINE))
    papers = [dark < level for level in _LINE_DARKNESS]
    groups = _largest_first(papers)
    most = len(groups[0]) if groups else 0
    # Mending lines blots the writing too, so it must find far more, and larger than letters.
    mended = [
        (group, True)
        for group in (_largest_first(map(_without_breaks, papers)) if most < _PLENTY else [])
        if len(group) > 2 * most + 2 and np.median(side_lengths(group).min(axis=1)) > _LONGEST_BREAK
    ]
    return mended[:1] + [(group, False) for group in groups]
