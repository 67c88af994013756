"""The number readers' layers, and the lines that they learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lstmcli.network.layers import Bidirectional, ColumnsToSteps, Conv2D, SpaceToDepth
from lstmcli.network.model import LINE_HEIGHT, Input, Model
from lstmcli.training.fresh import convolution, dense, lstm
from lstmcli.training.line_batches import ctc_losses, distorted, stacked
from lstmcli.training.module import Network
from lstmcli.training.synthetic.alphabet import LABELS, QUICK_LABELS, in_alphabet
from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.lines import KINDS, make_line

_PARTS_PER_STEP, _PART_COLUMNS = 2, 4600
# A part has one of these widths. Few shapes train twice as fast, since PyTorch prepares for each.
_WIDTHS = (24, 32, 40, 52, 64, 80, 96, 112, 128, 152, 176, 208, 248, 304, 384, 512, 768)
_REMEMBERED, _FRESH_SHARE = 150_000, 0.18  # making a line costs three times what learning does
_RIVALS = 2  # of this many remembered lines, the hardest is taken again
_HOPELESS = 4.0  # a line with a higher loss is likelier to be unreadable than hard


def _reader(
    rng: Rng, convolutions: Sequence[Conv2D], width: int, units: int, labels: tuple[str, ...]
) -> Network:
    layers = (
        SpaceToDepth(),
        *convolutions,
        ColumnsToSteps(),
        dense(rng, convolutions[-1].units * LINE_HEIGHT // 16, width, "relu"),
        Bidirectional(lstm(rng, width, units), lstm(rng, width, units)),
        dense(rng, 2 * units, len(labels), "softmax"),
    )
    # At the largest size, batch normalisation would cost more than the convolution.
    return Network(Model(layers, Input.line(LINE_HEIGHT), "ctc", labels=labels), convolutions[1:])


def number_network(rng: Rng) -> Network:
    convolutions = (
        convolution(rng, 4, 32),
        convolution(rng, 32, 64, stride=(2, 2)),
        convolution(rng, 64, 64),
        convolution(rng, 64, 96, stride=(2, 1)),
        convolution(rng, 96, 96),
        convolution(rng, 96, 160, stride=(2, 1)),
    )
    return _reader(rng, convolutions, 192, 128, LABELS)


def quick_network(rng: Rng) -> Network:
    """Half the arithmetic, for plain numbers alone."""
    convolutions = (
        convolution(rng, 4, 24),
        convolution(rng, 24, 48, stride=(2, 2)),
        convolution(rng, 48, 48),
        convolution(rng, 48, 96, stride=(2, 1)),
        convolution(rng, 96, 128, stride=(2, 1)),
    )
    return _reader(rng, convolutions, 128, 96, QUICK_LABELS)


@dataclass
class _Lesson:
    line: NDArray[np.float16]  # (32, width)
    label: str
    miss: float = 0.0  # its loss, when it was last seen


class NumberLessons:
    """Batches of lines. Most are recent ones again, distorted, and more often the hard ones."""

    def __init__(self, glyphs: Glyphs, kinds: dict[str, float] = KINDS) -> None:
        self._glyphs, self._kinds = glyphs, kinds
        self._waiting: dict[int, list[_Lesson]] = {}  # by their part's width
        self._recent: list[_Lesson] = []

    def _lesson(self, rng: Rng) -> _Lesson:
        if len(self._recent) < _REMEMBERED / 20 or chance(rng, _FRESH_SHARE):
            line, label = make_line(rng, self._glyphs, self._kinds)
            self._recent.append(_Lesson(line.astype(np.float16), label))
            del self._recent[:-_REMEMBERED]
            return self._recent[-1]
        rivals = (pick(rng, self._recent) for _ in range(_RIVALS))
        return max(rivals, key=lambda each: each.miss * (each.miss < _HOPELESS))

    def _part(self, rng: Rng) -> tuple[list[_Lesson], int]:
        while True:
            lesson = self._lesson(rng)
            if width := next((each for each in _WIDTHS if each > lesson.line.shape[1]), None):
                self._waiting.setdefault(width, []).append(lesson)
                if len(self._waiting[width]) * width >= _PART_COLUMNS:
                    return self._waiting.pop(width), width

    def loss(self, network: Network, rng: Rng) -> Tensor:
        losses = torch.cat([_losses(network, *self._part(rng)) for _ in range(_PARTS_PER_STEP)])
        # A few labels are wrong, and the logarithm keeps those from outweighing the rest.
        return (10 * (losses / 10).log1p()).sum() / 64


def _losses(network: Network, lessons: Sequence[_Lesson], width: int) -> Tensor:
    lines = distorted(stacked([each.line for each in lessons], width), strength=0.7)
    labels = network.model.labels
    texts = [in_alphabet(each.label, labels) for each in lessons]
    losses = ctc_losses(network.quick_logits(lines[..., None]), texts, labels)
    for lesson, loss in zip(lessons, losses.tolist(), strict=True):
        lesson.miss = loss
    return losses
