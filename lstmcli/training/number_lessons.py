"""The number reader's layers, and the lines that it learns from."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from lstmcli.network.activations import Floats
from lstmcli.network.layers import Bidirectional, ColumnsToSteps, SpaceToDepth
from lstmcli.network.model import DIGITS, LINE_HEIGHT, Input, Model
from lstmcli.recognise.alphabet import NO_NUMBER, SEPARATORS
from lstmcli.training.fresh import convolution, dense, lstm
from lstmcli.training.module import Network, quickest_precision
from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.lines import make_line

LABELS = ("", *DIGITS, *SEPARATORS, NO_NUMBER)  # the first is CTC's blank
_COLUMNS_PER_STEP = 4
_BATCH, _BATCHES_SORTED = 32, 12
_REMEMBERED, _FRESH_SHARE = 40_000, 0.35  # making a line costs more than learning from it


def number_network(rng: Rng) -> Network:
    convolutions = (
        convolution(rng, 4, 32),
        convolution(rng, 32, 64, stride=(2, 2)),
        convolution(rng, 64, 64),
        convolution(rng, 64, 96, stride=(2, 1)),
        convolution(rng, 96, 96),
    )
    layers = (
        SpaceToDepth(),
        *convolutions,
        ColumnsToSteps(),
        dense(rng, 96 * LINE_HEIGHT // 8, 128, "relu"),
        Bidirectional(lstm(rng, 128, 96), lstm(rng, 128, 96)),
        dense(rng, 2 * 96, len(LABELS), "softmax"),
    )
    return Network(Model(layers, Input.line(LINE_HEIGHT), "ctc", labels=LABELS), convolutions)


class NumberLessons:
    """Batches of lines about as wide as one another. Some are recent ones, stretched."""

    def __init__(self, glyphs: Glyphs) -> None:
        self._glyphs = glyphs
        self._batches: list[list[tuple[Floats, str]]] = []
        self._recent: list[tuple[Floats, str]] = []

    def _line(self, rng: Rng) -> tuple[Floats, str]:
        if len(self._recent) < _REMEMBERED / 10 or chance(rng, _FRESH_SHARE):
            self._recent.append(make_line(rng, self._glyphs))
            del self._recent[:-_REMEMBERED]
            return self._recent[-1]
        line, text = pick(rng, self._recent)
        width = max(16, round(line.shape[1] * rng.uniform(0.85, 1.15)))
        resized = Image.fromarray(line).resize((width, LINE_HEIGHT), Image.Resampling.BICUBIC)
        return np.asarray(resized) * rng.uniform(0.85, 1.15), text

    def loss(self, network: Network, rng: Rng) -> Tensor:
        if not self._batches:
            made = [self._line(rng) for _ in range(_BATCH * _BATCHES_SORTED)]
            made.sort(key=lambda line: line[0].shape[1])
            starts = rng.permutation(_BATCHES_SORTED) * _BATCH
            self._batches = [made[start : start + _BATCH] for start in starts]
        batch = self._batches.pop()
        # The few longest go apart, or the rest would be padded to their width.
        is_uneven = batch[-1][0].shape[1] > 1.5 * batch[len(batch) * 3 // 4][0].shape[1]
        parts = (
            [batch[: len(batch) * 3 // 4], batch[len(batch) * 3 // 4 :]] if is_uneven else [batch]
        )
        return torch.stack([_ctc_loss(network, part, rng) for part in parts]).sum() / len(batch)


def _ctc_loss(network: Network, batch: list[tuple[Floats, str]], rng: Rng) -> Tensor:
    width = -(-batch[-1][0].shape[1] // 8) * 8
    lines = np.zeros((len(batch), LINE_HEIGHT, width), np.float32)
    for padded, (line, _) in zip(lines, batch, strict=True):
        left = rng.integers(width - line.shape[1] + 1)
        padded[:, left : left + line.shape[1]] = line
    with quickest_precision():
        logits = network(torch.from_numpy(lines)[..., None])
    scores = logits.float().log_softmax(-1).transpose(0, 1)
    labels = torch.tensor([LABELS.index(c) for _, text in batch for c in text], dtype=torch.long)
    lengths = torch.tensor([len(text) for _, text in batch])
    steps = torch.full_like(lengths, width // _COLUMNS_PER_STEP)
    return functional.ctc_loss(scores, labels, steps, lengths, reduction="sum", zero_infinity=True)
