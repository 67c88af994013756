"""From ink to the mark that is the digit: its pieces joined, specks and neighbours left out."""

from typing import NamedTuple

import numpy as np

from lstmcli.activations import Floats
from lstmcli.imaging.decode import Box
from lstmcli.imaging.filters import Array, components, dilate, quantile, soften

_FAINTEST = 0.035  # of the paper's light; anything fainter is not ink


class Mark(NamedTuple):
    ink: Floats  # cut to the box; full ink is 1
    box: Box
    has_neighbour: bool  # another digit-sized mark stands apart from it
    is_side_by_side: bool  # it is made of digit-sized pieces that nearly touch


def _gaps(boxes: Array, box: Array) -> tuple[Array, Array]:
    """Across and down from `box` to each of `boxes`; negative where they overlap."""
    gaps = np.maximum(boxes[:, :2], box[:2]) - np.minimum(boxes[:, 2:], box[2:])
    return gaps[:, 0], gaps[:, 1]


def find_mark(ink: Floats, cut: float = 0.3, join: float = 0.2) -> Mark | None:
    """`cut` is the share of full ink at which a stroke ends."""
    height, width = ink.shape
    is_small = min(height, width) < 64
    smooth = ink if is_small else soften(ink)
    sample = smooth if is_small else smooth[::2, ::2]
    paper = quantile(sample, 0.3 if is_small else 0.5)
    noise = 0 if is_small else paper - quantile(sample, 0.16)
    smooth = smooth - paper
    floor = max(_FAINTEST, 4 * noise)

    # Full ink is judged near the middle, where a digit is more likely than clutter.
    y, x = np.linspace(-1, 1, height, dtype=np.float32), np.linspace(-1, 1, width, dtype=np.float32)
    central = np.outer(1 - 0.6 * y**4, 1 - 0.6 * x**4)
    weighted = (smooth * central)[smooth > floor]
    if not weighted.size:
        return None
    full = quantile(weighted, max(0.9, 1 - 0.6 * np.sqrt(ink.size) / weighted.size))
    threshold = max(floor, cut * full)
    parts = components(smooth > threshold)
    if not len(parts.boxes):
        return None
    values = smooth[parts.rows, parts.columns]
    area = np.bincount(parts.labels)
    mass = np.bincount(parts.labels, values)
    strength = np.bincount(parts.labels, values * values) / mass
    weight = np.bincount(parts.labels, values * values * central[parts.rows, parts.columns])
    boxes = parts.boxes
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    at_edge = (boxes[:, :2] == 0).any(axis=1) | (boxes[:, 2] == width) | (boxes[:, 3] == height)
    main = int(
        (
            weight
            * np.sqrt(np.minimum(heights, 3 * widths + heights / 2))
            * np.where(at_edge, 0.4, 1)
        ).argmax()
    )

    chosen = np.zeros(len(boxes), bool)
    chosen[main] = True
    is_pen = (strength > 0.5 * strength[main]) & (mass > 0.03 * mass[main])
    is_side_by_side = False
    while True:
        box = np.concatenate([boxes[chosen, :2].min(axis=0), boxes[chosen, 2:].max(axis=0)])
        size = (box[2:] - box[:2]).max()
        across, down = _gaps(boxes, box)
        reach = np.maximum(size, np.maximum(widths, heights)) * join
        reach = np.where(at_edge, reach / 3, reach) * np.minimum(
            1, np.sqrt(mass / mass[main] / 0.12)
        )
        near = is_pen & ~chosen & (np.maximum(across, down) <= reach)
        beside = (
            (heights > 0.6 * (box[3] - box[1]))
            & (across > -0.3 * np.minimum(widths, box[2] - box[0]))
            & (down < -0.5 * heights)
        )
        near &= ~(beside & at_edge & ~at_edge[main])
        if not near.any():
            break
        is_side_by_side |= bool((near & beside).any())
        chosen |= near

    left, top, right, bottom = box.tolist()
    is_dot = area[chosen].sum() > 0.55 * size * size
    if size < min(6, max(height, width) / 2) or (is_dot and size < 0.15 * min(height, width)):
        return None
    rivals = ~chosen & ~at_edge & (strength > 0.6 * strength[main]) & (mass > 0.2 * mass[main])
    rivals &= (heights > 0.55 * (bottom - top)) & (heights < 2.5 * (bottom - top))

    inside = chosen[parts.labels]
    mask = np.zeros((bottom - top, right - left), bool)
    mask[parts.rows[inside] - top, parts.columns[inside] - left] = True
    source = smooth if size > 60 else ink - paper
    cutout = source[top:bottom, left:right] * dilate(mask, 1)
    level = quantile(cutout[mask], 0.7)
    if level <= 0:
        return None
    cutout = ((cutout / level - 0.15) / 0.85).clip(0, 1)
    solid = cutout > 0.25
    rows, columns = np.flatnonzero(solid.any(axis=1)), np.flatnonzero(solid.any(axis=0))
    cutout = cutout[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    left, top = left + int(columns[0]), top + int(rows[0])
    return Mark(
        cutout,
        (left, top, left + cutout.shape[1], top + cutout.shape[0]),
        bool(rivals.any()),
        is_side_by_side,
    )
