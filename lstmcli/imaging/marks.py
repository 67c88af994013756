"""From ink to the mark that is the digit: its pieces joined, specks and neighbours left out."""

import functools
from typing import NamedTuple

import numpy as np

from lstmcli.imaging.filters import Array, Mask, components, dilate, quantile, soften
from lstmcli.inputs.pictures import Box
from lstmcli.network.activations import Floats

_FAINTEST = 0.03  # of the paper's light; anything fainter is not ink
_COARSE = 64  # pixels; an image or a mark smaller than this cannot afford to be blurred
_RIM = 0.07  # of the image; what lies only there is the edge of a box or of a sheet
_HALO = 0.15  # of full ink; less is the blur around a stroke
_JOIN = 0.2  # of the mark's size; a piece this near is part of it


class Mark(NamedTuple):
    ink: Floats  # cut to the box; full ink is 1
    box: Box
    contrast: float  # the share of the paper's light that its strokes take
    is_speck: bool
    reaches_edge: bool
    has_neighbour: bool  # another digit-sized mark stands apart from it
    is_side_by_side: bool  # it is made of digit-sized pieces that nearly touch


@functools.lru_cache(maxsize=64)
def _towards_middle(length: int) -> Floats:
    """A weight for each row or column: a digit is likelier there than clutter is."""
    squares: Floats = ((np.arange(length, dtype=np.float32) + 0.5) * (2 / length) - 1) ** 2
    return 1 - 0.6 * squares * squares


class _Pieces:
    """The connected pieces of ink above a threshold, and an array for each thing known of them."""

    def __init__(self, ink: Floats, threshold: float, erased: Floats | None) -> None:
        height, width = ink.shape
        self.rows, self.columns, self.labels, self.boxes = components(ink > threshold)
        rows, columns = self.rows, self.columns
        values = ink[rows, columns]
        self.area = np.bincount(self.labels)
        self.mass = self._total(values)
        self.strength = self._total(values * values) / self.mass
        self.widths, self.heights = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        self.at_edge = (self.boxes == [0, 0, width, height]).any(axis=1)

        from_edge = np.minimum(
            np.minimum(rows, height - 1 - rows), np.minimum(columns, width - 1 - columns)
        )
        self.is_clutter = self._total(from_edge < _RIM * min(height, width)) > 0.9 * self.area
        if erased is not None:  # a trace of a line is much fainter than the line was
            around = rows * width + columns + np.array([0, -2, 2, -2 * width, 2 * width])[:, None]
            self.is_clutter |= self.mass < 0.5 * self._total(
                erased.take(around, mode="clip").max(0)
            )
        central = _towards_middle(height)[rows] * _towards_middle(width)[columns]
        self.weight = self._total(values * values * central) * np.sqrt(self.heights)
        self.weight *= np.where(self.at_edge, 0.4, 1) * ~self.is_clutter

    def _total(self, per_pixel: Array) -> Array:
        return np.bincount(self.labels, per_pixel)

    def box_of(self, chosen: Mask) -> Array:
        return np.concatenate([self.boxes[chosen, :2].min(0), self.boxes[chosen, 2:].max(0)])

    def gather(self, main: int) -> tuple[Mask, bool]:
        """The pieces that belong with `main`, and whether any stands beside it at full height."""
        chosen = np.arange(len(self.area)) == main
        share = self.mass / self.mass[main]
        same_pen = ~self.is_clutter & (self.strength > 0.45 * self.strength[main]) & (share > 0.02)
        # Specks, and what the edge cuts off, must come nearer to count.
        nearness = _JOIN * np.minimum(1, np.sqrt(share / 0.12)) * np.where(self.at_edge, 0.4, 1)
        is_side_by_side = False
        while True:
            box = self.box_of(chosen)
            width, height = box[2:] - box[:2]
            gaps = np.maximum(self.boxes[:, :2], box[:2]) - np.minimum(self.boxes[:, 2:], box[2:])
            size = np.maximum(max(width, height), np.maximum(self.widths, self.heights))
            near = same_pen & ~chosen & (gaps.max(axis=1) <= nearness * size)
            if not near.any():
                return chosen, is_side_by_side
            beside = (
                (self.heights > 0.6 * height)
                & (gaps[:, 0] > -0.3 * np.minimum(self.widths, width))
                & (gaps[:, 1] < -0.5 * self.heights)
            )
            is_side_by_side |= bool((near & beside).any())
            chosen |= near

    def has_rival(self, main: int, chosen: Mask, height: int) -> bool:
        """Whether a digit-sized piece in the same pen is left over, whole."""
        tall, heavy = self.heights / height, self.mass / self.mass[main]
        is_digit_sized = (tall > 0.55) & (tall < 2.5) & (heavy > 0.2)
        same_pen = ~self.is_clutter & (self.strength > 0.65 * self.strength[main])
        only_touches = (self.widths > 0.55 * self.heights) & (heavy > 0.7) & (abs(tall - 1) < 0.25)
        return bool((~chosen & is_digit_sized & same_pen & (~self.at_edge | only_touches)).any())

    def mask_of(self, chosen: Mask, box: Box) -> Mask:
        left, top, right, bottom = box
        inside = chosen[self.labels]
        mask = np.zeros((bottom - top, right - left), bool)
        mask[self.rows[inside] - top, self.columns[inside] - left] = True
        return mask


class Ink:
    """An image's ink, with its paper's level, its noise and its pen's strength measured.
    `erased` is what was taken out of it as lines."""

    def __init__(self, ink: Floats, erased: Floats | None = None) -> None:
        height, width = ink.shape
        is_coarse = min(height, width) < _COARSE
        smooth = ink if is_coarse else soften(ink)
        step = 1 + min(height, width) // _COARSE
        sample = np.sort(smooth[::step, ::step], axis=None)
        # On a small image the digit may cover half of the paper.
        shares = (0.06, 0.3) if is_coarse else (0.16, 0.5)
        low, self._paper = (float(sample[int(share * sample.size)]) for share in shares)
        self._floor = min(0.2, max(_FAINTEST, 3.5 * (self._paper - low)))
        self._sharp, self._smooth = ink, smooth - self._paper
        self._erased = erased

        central = self._smooth * _towards_middle(height)[:, None] * _towards_middle(width)
        inked = central[self._smooth > self._floor]
        # Full ink is the level that about one short stroke's worth of pixels reach.
        stroke = 0.6 * np.sqrt(ink.size)
        self._full = quantile(inked, max(0.9, 1 - stroke / inked.size)) if inked.size else 0.0

    def has_faint_strokes(self, cut: float, lower: float) -> bool:
        """Whether the `lower` cut adds more than a halo around what `cut` keeps."""
        kept = self._smooth > max(self._floor, cut * self._full)
        added = self._smooth > max(self._floor, lower * self._full)
        added &= ~dilate(kept, 1 + (len(kept) > _COARSE))
        return bool(np.count_nonzero(added) > 0.015 * np.count_nonzero(kept))

    def mark(self, cut: float) -> Mark | None:
        """`cut` is the share of full ink at which a stroke ends."""
        if not self._full:
            return None
        pieces = _Pieces(self._smooth, max(self._floor, cut * self._full), self._erased)
        main = int(pieces.weight.argmax())
        if pieces.is_clutter[main] or pieces.strength[main] < 1.35 * self._floor:
            return None
        is_alone = len(pieces.area) == 1
        chosen, is_side_by_side = (~pieces.is_clutter, False) if is_alone else pieces.gather(main)
        left, top, right, bottom = box = tuple(pieces.box_of(chosen).tolist())
        size, shape = max(right - left, bottom - top), self._sharp.shape
        is_dot = pieces.area[chosen].sum() > 0.55 * size * size and size < 0.2 * min(shape)

        mask, window = pieces.mask_of(chosen, box), np.s_[top:bottom, left:right]
        ink = self._smooth[window] if size > _COARSE else self._sharp[window] - self._paper
        level = max(quantile(ink[mask], 0.7), 1e-3)
        ink = ((ink * dilate(mask, 1) / level - _HALO) / (1 - _HALO)).clip(0, 1)
        rows, columns = (np.flatnonzero(ink.max(axis=axis) > 0.25).tolist() for axis in (1, 0))
        if not rows:
            return None
        return Mark(
            ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1],
            (left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1),
            level,
            bool(is_dot or size < min(6, max(shape) / 2)),
            bool(pieces.at_edge[chosen].any()),
            not is_alone and pieces.has_rival(main, chosen, bottom - top),
            is_side_by_side,
        )
