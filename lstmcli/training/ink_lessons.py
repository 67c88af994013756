"""The ink finder's layers, a small U-Net, and the pages that it learns from."""

import dataclasses

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.network.layers import Conv2D, DepthToSpace, Skip, SpaceToDepth, Upsample
from lstmcli.network.layers.base import walk
from lstmcli.network.model import Input, Model
from lstmcli.page.ink import local_contrast
from lstmcli.training.fresh import convolution
from lstmcli.training.module import Network
from lstmcli.training.synthetic.chance import Rng, Shape, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.pages import make_page

_CHANNELS = (16, 24, 32, 48)  # at a half, a quarter, an eighth and a sixteenth of the size
_SHAPES = (
    *((128, 128), (128, 128), (144, 112), (144, 112), (112, 144), (96, 96), (96, 96), (80, 80)),
    *((64, 64), (64, 64), (48, 48), (64, 96), (48, 80), (64, 112), (64, 192), (48, 240)),
    *((80, 48), (96, 32), (112, 32), (176, 96)),
)
_BATCH_PIXELS = 100_000
_REMEMBERED, _FRESH_SHARE = 750, 0.35  # making a page costs more than learning from it
_RIVALS = 3  # of this many remembered pages, the hardest is taken again


def _level(rng: Rng, channels: tuple[int, ...]) -> Skip:
    """Adds to its input what it finds at half the size."""
    outer, inner = channels[:2]
    below = [_level(rng, channels[1:])] if len(channels) > 2 else []
    return Skip(
        (
            convolution(rng, outer, inner, stride=(2, 2)),
            convolution(rng, inner, inner),
            *below,
            convolution(rng, inner, inner),
            convolution(rng, inner, outer, size=(1, 1), activation="linear"),
            Upsample(),
        )
    )


def ink_network(rng: Rng) -> Network:
    width, levels = _CHANNELS[0], _level(rng, _CHANNELS)
    layers = (
        SpaceToDepth(),
        convolution(rng, 16, width),
        levels,
        convolution(rng, width, width),
        convolution(rng, width, 4, size=(1, 1), activation="sigmoid"),
        DepthToSpace(),
    )
    # At the largest size, batch normalisation would cost as much as the convolution.
    normalised = [layer for layer in walk([levels]) if isinstance(layer, Conv2D)]
    return Network(Model(layers, Input.page(4), "map", labels=("writing",)), normalised)


@dataclasses.dataclass
class _Lesson:
    features: np.ndarray  # (height, width, 4)
    ink: np.ndarray  # (height, width)
    miss: float = 0.0  # from 0 to 1, when it was last seen


class InkLessons:
    """Batches of pages. Most are recent ones again, in other colours, and more often those that
    went badly: few strokes look like ruled lines, and the network would rather lose them."""

    def __init__(self, glyphs: Glyphs) -> None:
        self._glyphs = glyphs
        self._recent: dict[Shape, list[_Lesson]] = {}

    def _lesson(self, rng: Rng, shape: Shape) -> _Lesson:
        recent = self._recent.setdefault(shape, [])
        if len(recent) < 100 or chance(rng, _FRESH_SHARE):
            page = make_page(rng, self._glyphs, shape)
            recent.append(_Lesson(local_contrast(page.image), page.ink))
            del recent[:-_REMEMBERED]
            return recent[-1]
        lesson = max((pick(rng, recent) for _ in range(_RIVALS)), key=lambda each: each.miss)
        lesson.features = lesson.features[..., [*pick(rng, [(0, 1, 2), (2, 1, 0), (1, 0, 2)]), 3]]
        return lesson

    def loss(self, network: Network, rng: Rng) -> Tensor:
        # Two shapes a step, so that no step leans towards one kind of picture.
        return torch.stack([self._loss(network, rng, pick(rng, _SHAPES)) for _ in range(2)]).mean()

    def _loss(self, network: Network, rng: Rng, shape: Shape) -> Tensor:
        count = min(16, _BATCH_PIXELS // (shape[0] * shape[1]))
        lessons = [self._lesson(rng, shape) for _ in range(count)]
        ink = torch.from_numpy(np.stack([each.ink for each in lessons], dtype=np.float32))
        features = torch.from_numpy(np.stack([each.features for each in lessons]))
        logits: Tensor = network(features)[..., 0]
        found = logits.sigmoid()
        # Dice's overlap, page by page, makes a hairline count as much as a brush stroke.
        miss = (found - ink).square().sum((1, 2)) / (
            (found.square() + ink.square()).sum((1, 2)) + 30
        )
        for lesson, each in zip(lessons, miss.tolist(), strict=True):
            lesson.miss = each
        return 3 * functional.binary_cross_entropy_with_logits(logits, ink) + miss.mean()
