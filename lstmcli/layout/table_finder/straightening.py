"""Bending a table's maps until its rows are level and its columns upright."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander2d

from lstmcli.network.activations import Floats
from lstmcli.page.filters import Array

_BLOCK = 8  # pixels of the maps, in which a divider has one slope
_BENDS = (40, 60)  # pixels along the dividers, and across them, for each degree of freedom
_MOST_BENDS = (5, 3)
_STRAY_SLOPE = 0.06  # a block that is this far from the others' slope counts half
_LEVEL = 0.5  # pixels; dividers that stray by less are left as they are
_STIFFNESS = 0.002  # of all the evidence: what it costs to bend where there is none


class Straight(NamedTuple):
    """Maps (height, width), and where each of their pixels came from."""

    row_divider: Floats
    column_divider: Floats
    writing: Floats
    number: Floats
    struck: Floats
    darkness: Floats
    table: Floats  # this table alone
    x: Floats
    y: Floats

    def transposed(self) -> "Straight":
        """With its columns as rows."""
        return Straight(self.column_divider.T, self.row_divider.T, *(each.T for each in self[2:]))


def _smoothed(a: Floats) -> Floats:
    a = a[:-2] + 2 * a[1:-1] + a[2:]
    return (a[:, :-2] + 2 * a[:, 1:-1] + a[:, 2:]) / 16


def block_slopes(dividers: Floats, weights: Floats) -> tuple[Array, Array]:
    """The slope of the dividers' edges in each block, and how much edge there is."""
    smooth = _smoothed(_smoothed(np.pad(dividers, 3, "edge")))
    across, down = smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[2:, 1:-1] - smooth[:-2, 1:-1]
    starts = [np.arange(0, side, _BLOCK) for side in dividers.shape]
    product, evidence = (
        np.add.reduceat(np.add.reduceat(each * down * weights, starts[0]), starts[1], axis=1)
        for each in (across, down)
    )
    return (-product / (evidence + 1e-4)).clip(-1, 1), evidence


def _fit_slopes(dividers: Floats, weights: Floats) -> Array:
    """(blocks down, blocks across): a smooth surface through the blocks' slopes."""
    slopes, evidence = block_slopes(dividers, weights)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in slopes.shape), indexing="ij")
    degrees = np.minimum(np.array(dividers.shape[::-1]) // _BENDS + (0, 1), _MOST_BENDS)
    terms = legvander2d(x.ravel(), y.ravel(), degrees.tolist())
    orders = np.add.outer(*(np.arange(degree + 1) for degree in degrees)).ravel()
    stiffness = np.diag(_STIFFNESS * evidence.sum() * orders**2 / 4 + 0.05)
    wanted = slopes.ravel()
    fitted: Array = np.zeros_like(wanted)
    for tolerance in 4 * _STRAY_SLOPE, 2 * _STRAY_SLOPE, _STRAY_SLOPE:
        weighted = terms.T * (evidence.ravel() / (1 + ((wanted - fitted) / tolerance) ** 2))
        fitted = terms @ np.linalg.solve(weighted @ terms + stiffness, weighted @ wanted)
    return fitted.reshape(slopes.shape)


def _levelled(maps: Straight) -> Straight:
    """Slides each column of pixels along itself, so that the row dividers become level."""
    height, width = maps.table.shape
    slopes = _fit_slopes(maps.row_divider, maps.table)
    block_ys, middle = (np.arange(len(slopes)) + 0.5) * _BLOCK, slopes.shape[1] // 2
    # Follow the slopes outwards from the middle, to the left side of each block.
    paths = np.empty((slopes.shape[1] + 1, height), np.float32)
    paths[middle] = np.arange(height)
    for block in range(middle, slopes.shape[1]):
        paths[block + 1] = paths[block] + _BLOCK * np.interp(
            paths[block], block_ys, slopes[:, block]
        )
    for block in reversed(range(middle)):
        y = paths[block + 1]
        paths[block] = y - _BLOCK * np.interp(y, block_ys, slopes[:, block])
    if np.abs(paths - paths[middle]).max() < _LEVEL:
        return maps
    blocks, share = np.divmod(np.arange(width), _BLOCK)
    ys = paths[blocks].T + np.diff(paths, axis=0)[blocks].T * (share / _BLOCK).astype(np.float32)
    ys = ys.clip(0, height - 1.001)
    above = ys.astype(np.int32)
    below_share, places = ys - above.astype(np.float32), above * width + np.arange(width)

    def slid(each: Floats) -> Floats:
        flat = each.ravel()
        upper, step = flat.take(places), flat[width:].take(places)
        step -= upper
        step *= below_share
        return np.asarray(np.add(upper, step, out=step))

    return Straight(*map(slid, maps))


def straightened(maps: Straight) -> Straight:
    """Twice, since a slope is measured best when it is nearly nothing."""
    for _ in range(2):
        maps = _levelled(_levelled(maps).transposed()).transposed()
    return maps
