"""The few image operations that reading needs, in NumPy: SciPy takes too long to import."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]


def _extend(array: Array, reach: int) -> Array:
    """Add `reach` copies of the first and last rows."""
    wider = np.empty((len(array) + 2 * reach, *array.shape[1:]), array.dtype)
    wider[:reach], wider[-reach:] = array[0], array[-1]
    wider[reach:-reach] = array
    return wider


def _slide(extreme: np.ufunc, array: Array, window: int) -> Array:
    """The extreme of every `window` rows, in log2(window) passes; `window - 1` rows are lost."""
    covered = 1
    while covered < window:
        shift = min(covered, window - covered)
        array = extreme(array[shift:], array[:-shift])
        covered += shift
    return array


def transposed(array: Array) -> Array:
    return np.ascontiguousarray(array.T)


def spread_down(array: Array, reach: int) -> Array:
    """The maximum within `reach` rows."""
    return _slide(np.maximum, _extend(array, reach), 2 * reach + 1) if reach else array


def dilate(array: Array, reach: int) -> Array:
    """The maximum within `reach` rows and columns."""
    return transposed(spread_down(transposed(spread_down(array, reach)), reach))


def close(array: Array, reach: int) -> Array:
    """Fill every dip at most `2 * reach` wide. Whatever lies along an edge goes on beyond it."""
    window = 2 * reach + 1
    array = _slide(np.maximum, _extend(array, 2 * reach), window)
    array = _slide(np.maximum, _extend(transposed(array), 2 * reach), window)
    return _slide(np.minimum, transposed(_slide(np.minimum, array, window)), window)


def rim(array: Array) -> Array:
    """The outermost pixels."""
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])


def quantile(values: Array, share: float) -> float:
    """`np.quantile` imports `numpy.ma`, which is slow."""
    rank, flat = int(share * (values.size - 1)), values.flatten()
    flat.partition(rank)
    return float(flat[rank])


def median(values: Array, axis: int = -1) -> Array:
    """`np.median` does too."""
    ranked, count = np.sort(values, axis), values.shape[axis]
    return np.asarray(ranked.take([(count - 1) // 2, count // 2], axis).mean(axis))


class Components(NamedTuple):
    """The 8-connected parts of a mask."""

    rows: Array  # of each set pixel
    columns: Array
    labels: Array  # each set pixel's part, from 0
    boxes: Array  # (parts, 4): left, top, right, bottom


class Runs(NamedTuple):
    """The same parts as stretches of rows, in reading order, which is less to hold."""

    rows: Array
    lefts: Array
    lengths: Array
    labels: Array
    boxes: Array


def components(mask: Mask) -> Components:
    rows, lefts, lengths, labels, boxes = runs(mask)
    return Components(
        np.repeat(rows, lengths), _ranges(lefts, lengths), np.repeat(labels, lengths), boxes
    )


def _joined_runs(mask: Mask) -> tuple[Array, Array, Array]:
    """Each run's start and end, as row * (width + 2) + column, and its part's first run."""
    stride = mask.shape[1] + 2
    padded = np.zeros((len(mask), stride), bool)
    padded[:, 1:-1] = mask
    flat = padded.ravel()
    changes = (flat[1:] != flat[:-1]).nonzero()[0]
    starts, ends = changes[::2], changes[1::2]

    # Each run touches a consecutive range of the runs in the row above.
    first = ends.searchsorted(starts - stride)
    counts = starts.searchsorted(ends - stride, side="right") - first
    below = np.arange(len(starts)).repeat(counts)
    above = _ranges(first, counts)
    root = np.arange(len(starts))
    while np.count_nonzero((a := root[above]) != (b := root[below])):
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while np.count_nonzero((jumped := root[root]) != root):
            root = jumped[jumped]
    return starts, ends, root


def is_one_piece(mask: Mask) -> bool:
    """Of a mask that is not empty."""
    return not np.count_nonzero(_joined_runs(mask)[2])


def runs(mask: Mask) -> Runs:
    (starts, ends, root), width = _joined_runs(mask), mask.shape[1]
    is_root = root == np.arange(len(starts))
    labels = (is_root.cumsum() - 1)[root]
    rows, lefts = np.divmod(starts, width + 2)
    lengths = ends - starts
    boxes = np.zeros((4, np.count_nonzero(is_root)), np.intp)
    boxes[0], boxes[1] = width, rows[is_root]
    np.minimum.at(boxes[0], labels, lefts)
    np.maximum.at(boxes[2], labels, lefts + lengths)
    np.maximum.at(boxes[3], labels, rows + 1)
    return Runs(rows, lefts, lengths, labels, boxes.T)


def _ranges(starts: Array, lengths: Array) -> Array:
    """`range(start, start + length)` for each pair, end to end."""
    ranges: Array = (starts - lengths.cumsum() + lengths).repeat(lengths)
    ranges += np.arange(len(ranges))
    return ranges
