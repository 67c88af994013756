"""The layout network's layers, and the pages of tables that it learns from."""

import dataclasses
import functools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.layout.table_finder.maps import CHANNELS, FINE_MAPS, SIZE, contrast
from lstmcli.network.layers import Conv2D, Layer, Skip, SpaceToDepth, Upsample
from lstmcli.network.layers.base import walk
from lstmcli.network.model import Input, Model
from lstmcli.training.fresh import convolution
from lstmcli.training.module import Network
from lstmcli.training.synthetic.chance import Rng, Shape, chance, log_uniform, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.tables.faces import Faces
from lstmcli.training.synthetic.tables.pages import make_table_page
from lstmcli.training.synthetic.tables.sheet import SIZE_STEPS, Truth

_SHAPES = (384, 384), (320, 448), (448, 320), (256, 576), (192, 768)
_BATCH = 4
_REMEMBERED, _FRESH_SHARE = 1500, 0.2  # making a page costs more than learning from it
_RIVALS = 2  # of this many remembered pages, the hardest is taken again
_QUARTER_TURNS = (0,) * 13 + (1, 2, 3)
_ODD_SIZE_SHARE = 0.2  # of the pages, whose writing is as a first look may find it
_SMALLEST = 5  # pixels; the rows of smaller writing cannot be told apart


def _level(rng: Rng, outer: int, inner: int, *within: Layer) -> Skip:
    """Adds to its input what it finds at half the size."""
    return Skip(
        (
            convolution(rng, outer, inner, stride=(2, 2)),
            *within,
            convolution(rng, inner, inner),
            convolution(rng, inner, outer, size=(1, 1), activation="linear"),
            Upsample(),
        )
    )


def _strip(rng: Rng, channels: int, is_upright: bool) -> Skip:
    """Sees far along a row, or a column, and stays sharp across it. So it carries a divider over
    empty cells, and tells a gutter from a gap between words."""

    def way(across: int, along: int) -> tuple[int, int]:
        return (along, across) if is_upright else (across, along)

    # A row's label may be very far from its numbers.
    further = convolution(rng, 32, 32, (1, 3), (1, 2)), convolution(rng, 32, 32, (1, 9))
    return Skip(
        (
            convolution(rng, channels, 32, way(1, 5), stride=way(1, 4)),
            convolution(rng, 32, 32, way(3, 7)),
            *([] if is_upright else [Skip((*further, Upsample((1, 2))))]),
            convolution(rng, 32, channels, way(1, 9), activation="linear"),
            Upsample(way(1, 4)),
        )
    )


def layout_network(rng: Rng) -> Network:
    """A U-Net from a quarter of the page's size down to a thirty-second."""
    smallest = _level(rng, 64, 48, convolution(rng, 48, 48), convolution(rng, 48, 48))
    small = _level(rng, 48, 64, smallest)
    strips = _strip(rng, 48, False), _strip(rng, 48, True)
    levels = _level(rng, 32, 48, convolution(rng, 48, 48), *strips, small, convolution(rng, 48, 48))
    layers = (
        SpaceToDepth(4),
        convolution(rng, 16, 32),
        convolution(rng, 32, 32),
        levels,
        convolution(rng, 32, 32),
        convolution(rng, 32, len(CHANNELS), size=(1, 1), activation="linear"),
    )
    # At the largest size, batch normalisation would cost as much as the convolution.
    normalised = [layer for layer in walk([levels]) if isinstance(layer, Conv2D)]
    return Network(Model(layers, Input.page(1), "map", labels=CHANNELS), normalised)


@dataclasses.dataclass
class _Lesson:
    contrast: np.ndarray  # (height, width)
    truth: np.ndarray  # at half that size
    sizes: np.ndarray  # at a quarter
    miss: float = 1.0  # its loss, when it was last seen

    def crop(self, rng: Rng, shape: Shape, turns: int) -> list[np.ndarray]:
        """A part with some writing, if one is soon found."""
        height, width = (side // 4 for side in (shape[::-1] if turns % 2 else shape))
        for _ in range(3):
            top, left = (
                int(rng.random() * (max(0, whole - part) + 1))
                for whole, part in zip(self.sizes.shape, (height, width), strict=True)
            )
            if self.sizes[top : top + height, left : left + width].astype(bool).mean() > 0.2:
                break
        parts = []
        for array, zoom in (self.contrast, 4), (self.truth, 2), (self.sizes, 1):
            part = np.zeros((height * zoom, width * zoom), array.dtype)
            inside = array[top * zoom :, left * zoom :][: height * zoom, : width * zoom]
            part[: len(inside), : inside.shape[1]] = inside
            parts.append(np.rot90(part, turns))
        return parts


def _has(truth: np.ndarray, *bits: Truth) -> Tensor:
    """(..., bits): 1 where each is set."""
    return torch.from_numpy(np.stack([truth & int(bit) > 0 for bit in bits], -1)).float()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 100)


class LayoutLessons:
    """Batches of parts of pages. Most are of recent pages again, and more often of those that
    went badly. From a page on its side, only that and the size of its writing are learnt."""

    def __init__(self, glyphs: Glyphs) -> None:
        self._faces = Faces(glyphs)
        self._recent: list[_Lesson] = []

    def _lesson(self, rng: Rng, width: int) -> _Lesson:
        if len(self._recent) >= 150 and not chance(rng, _FRESH_SHARE):
            some = [pick(rng, self._recent) for _ in range(4 * _RIVALS)]
            some.sort(key=lambda each: each.contrast.shape[1] < width)  # those that fill it first
            return max(some[:_RIVALS], key=lambda each: each.miss)
        low, high = (0.35, 4.5) if chance(rng, _ODD_SIZE_SHARE) else (0.72, 1.4)
        page = make_table_page(rng, self._faces, SIZE * log_uniform(rng, low, high))
        self._recent.append(_Lesson(contrast(page.image).astype(np.float16), *page[1:]))
        del self._recent[:-_REMEMBERED]
        return self._recent[-1]

    def loss(self, network: Network, rng: Rng) -> Tensor:
        shape = pick(rng, _SHAPES)
        turns = [pick(rng, _QUARTER_TURNS) for _ in range(_BATCH)]
        lessons = [self._lesson(rng, shape[1 - turn % 2]) for turn in turns]
        crops = [each.crop(rng, shape, turn) for each, turn in zip(lessons, turns, strict=True)]
        pages, truth, sizes = map(np.stack, zip(*crops, strict=True))
        gains = torch.from_numpy(rng.uniform(0.75, 1.2, (_BATCH, 1, 1, 1)).astype(np.float32))
        logits = network.quick_logits(torch.from_numpy(pages)[..., None] * gains)
        misses, of_writing = _misses(logits, truth, sizes, np.array(turns) % 2)
        for lesson, miss in zip(lessons, misses.tolist(), strict=True):
            lesson.miss = miss or lesson.miss / 2
        return misses.mean() + of_writing


def _misses(
    logits: Tensor, truth: np.ndarray, sizes: np.ndarray, is_sideways: np.ndarray
) -> tuple[Tensor, Tensor]:
    """Each page's loss for its layout, and the batch's for what is said about the writing."""
    entropy = functools.partial(functional.binary_cross_entropy_with_logits, reduction="none")
    fine, coarse = torch.split(logits, 4 * len(FINE_MAPS), 3)
    table, number, struck, sideways, size = coarse.unbind(3)
    folded = SpaceToDepth().apply(truth[..., None])
    wanted = _has(folded, Truth.ROW_DIVIDER, Truth.COLUMN_DIVIDER, Truth.WRITING).flatten(3)
    layout = 3 * entropy(fine, wanted).mean((1, 2, 3))
    layout += 0.6 * entropy(table, _has(folded[..., 0], Truth.TABLE)[..., 0]).mean((1, 2))
    is_clear = sizes.max(axis=(1, 2)) > SIZE_STEPS * np.log2(_SMALLEST)
    layout = layout * torch.from_numpy((1 - is_sideways) * (0.3 + 0.7 * is_clear))

    anywhere = np.bitwise_or.reduce(folded, 3)
    is_writing, is_number, is_struck = _has(
        anywhere, Truth.WRITING, Truth.NUMBER, Truth.STRUCK
    ).unbind(3)
    is_turned = torch.from_numpy(is_sideways).float()[:, None, None].expand_as(sideways)
    kind = 0.1 * entropy(number, is_number) + 0.6 * entropy(struck, is_struck) * (1 + 3 * is_struck)
    doublings = torch.from_numpy(sizes) / SIZE_STEPS - np.log2(SIZE)
    size_miss = functional.smooth_l1_loss(size, doublings, reduction="none", beta=0.2)
    return layout, (
        _mean(kind * (1 - is_turned) + 0.15 * entropy(sideways, is_turned), is_writing)
        + 0.2 * _mean(size_miss, torch.from_numpy(sizes > 0))
    )
