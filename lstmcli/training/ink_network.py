"""The ink finder in PyTorch: a small U-Net, and the pages that it learns from."""

import dataclasses

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lstmcli.imaging.ink import local_contrast
from lstmcli.network.layers import DepthToSpace, Layer, Skip, SpaceToDepth, Upsample
from lstmcli.network.model import Input, Model
from lstmcli.training.convolution import Convolution
from lstmcli.training.synthetic.chance import Rng, Shape, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.pages import make_page

_CHANNELS = (16, 24, 32, 48)  # at a half, a quarter, an eighth and a sixteenth of the size
_SHAPES = (
    *((128, 128), (128, 128), (144, 112), (144, 112), (112, 144), (96, 96), (96, 96), (80, 80)),
    *((64, 64), (64, 64), (48, 48), (64, 96), (48, 80), (64, 112), (64, 192), (48, 240)),
    *((80, 48), (96, 32), (112, 32), (176, 96)),
)
_BATCH_PIXELS = 150_000
_REMEMBERED, _FRESH_SHARE = 3000, 0.35  # making a page costs about as much as learning from it


class _Level(nn.Module):
    """Adds to its input what it finds at half the size."""

    def __init__(self, channels: tuple[int, ...]) -> None:
        super().__init__()
        outer, inner = channels[:2]
        below = [_Level(channels[1:])] if len(channels) > 2 else []
        self.inner = nn.Sequential(
            Convolution(outer, inner, stride=(2, 2)),
            Convolution(inner, inner),
            *below,
            Convolution(inner, inner),
            Convolution(inner, outer, size=1, activation="linear"),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + functional.interpolate(self.inner(x), scale_factor=2)

    def to_layer(self) -> Skip:
        return Skip((*_layers(self.inner), Upsample()))


def _layers(modules: nn.Sequential) -> list[Layer]:
    return [module.to_layer() for module in modules if isinstance(module, Convolution | _Level)]


class InkNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = _CHANNELS[0]
        # At the largest size, batch normalisation would cost as much as the convolution.
        self.body = nn.Sequential(
            Convolution(16, width, is_normalised=False),
            _Level(_CHANNELS),
            Convolution(width, width, is_normalised=False),
            Convolution(width, 4, size=1, activation="linear", is_normalised=False),
        )

    def forward(self, pages: Tensor) -> Tensor:
        """(count, height, width, 4) to the logits (count, height, width)."""
        count, height, width, _ = pages.shape
        folded = pages.view(count, height // 2, 2, width // 2, 2, -1).transpose(2, 3)
        y: Tensor = self.body(folded.flatten(3).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return y.reshape(*y.shape[:3], 2, 2).transpose(2, 3).reshape(count, height, width)

    def to_model(self) -> Model:
        *body, last = _layers(self.body)
        head = dataclasses.replace(last, activation="sigmoid")  # type: ignore[call-arg]
        layers = (SpaceToDepth(), *body, head, DepthToSpace())
        return Model(layers, Input.page(4), "map", labels=("writing",))


class InkLessons:
    """Batches of pages. Most are recent ones again, in other colours."""

    def __init__(self, glyphs: Glyphs) -> None:
        self._glyphs = glyphs
        self._recent: dict[Shape, list[tuple[np.ndarray, np.ndarray]]] = {}

    def _page(self, rng: Rng, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        recent = self._recent.setdefault(shape, [])
        if len(recent) < 100 or chance(rng, _FRESH_SHARE):
            page = make_page(rng, self._glyphs, shape)
            recent.append((local_contrast(page.image), page.ink))
            del recent[: -_REMEMBERED // 4]
            return recent[-1]
        features, ink = pick(rng, recent)
        return features[..., [*pick(rng, [(0, 1, 2), (2, 1, 0), (1, 0, 2)]), 3]], ink

    def loss(self, network: nn.Module, rng: Rng) -> Tensor:
        # Two shapes a step, so that no step leans towards one kind of picture.
        return (
            sum((self._loss(network, rng, pick(rng, _SHAPES)) for _ in range(2)), torch.zeros(()))
            / 2
        )

    def _loss(self, network: nn.Module, rng: Rng, shape: Shape) -> Tensor:
        pages = [
            self._page(rng, shape)
            for _ in range(min(16, _BATCH_PIXELS * 2 // 3 // (shape[0] * shape[1])))
        ]
        features, ink = (
            torch.from_numpy(np.stack(arrays).astype(np.float32))
            for arrays in zip(*pages, strict=True)
        )
        logits: Tensor = network(features)
        found = logits.sigmoid()
        # Dice's overlap, page by page, makes a hairline count as much as a brush stroke.
        miss = (found - ink).square().sum((1, 2)) / (
            (found.square() + ink.square()).sum((1, 2)) + 30
        )
        return 3 * functional.binary_cross_entropy_with_logits(logits, ink) + miss.mean()
