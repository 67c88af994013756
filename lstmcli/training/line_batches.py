"""Lines of writing as a batch for PyTorch, and their loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.network.model import LINE_HEIGHT
from lstmcli.page.filters import Array

_STRETCH = 6  # pixels at each end, at the most


def stacked(lines: Sequence[Array], width: int | None = None) -> Tensor:
    """(count, 32, width), with each line in the middle of bare paper."""
    width = width or 16 * (max(line.shape[1] for line in lines) // 16 + 1)
    batch = np.zeros((len(lines), LINE_HEIGHT, width), np.float32)
    for padded, line in zip(batch, lines, strict=True):
        left = (width - line.shape[1]) // 2
        padded[:, left : left + line.shape[1]] = line
    return torch.from_numpy(batch)


def distorted(lines: Tensor, strength: float = 1) -> Tensor:
    """Slant, stretch, shift and bend each line, and change its contrast."""
    count, height, width = lines.shape
    amounts = strength * torch.rand(count, 1, 1).sqrt()
    slant, across, down, rise, tilt, gain = amounts * torch.randn(6, count, 1, 1).clamp(-2, 2)
    y, x = (torch.arange(side) + 0.5 - side / 2 for side in (height, width))
    coarse = amounts[..., None] * torch.randn(count, 2, 4, 2 + width // 10)
    bend = functional.interpolate(coarse, (height, width), mode="bilinear")
    stretch = (0.08 * across).exp().clamp(min=1 - 2 * _STRETCH / width)
    source_x = x * stretch + 0.17 * slant * y[:, None] + 1.2 * bend[:, 0]
    source_y = y[:, None] * (0.06 * down).exp() + rise + 3 * tilt * x / width + 1.1 * bend[:, 1]
    grid = torch.stack([source_x / (width / 2), source_y / (height / 2)], dim=3)
    warped: Tensor = functional.grid_sample(lines[:, None], grid, align_corners=False)[:, 0]
    return warped.mul((0.15 * gain).exp())


def ctc_losses(logits: Tensor, texts: Sequence[str], labels: Sequence[str]) -> Tensor:
    """For each line of `logits` (count, steps, labels). A text that is too long for its line
    counts for nothing."""
    wanted = torch.tensor([labels.index(each) for each in "".join(texts)], dtype=torch.long)
    lengths = torch.tensor([len(text) for text in texts])
    steps = torch.full_like(lengths, logits.shape[1])
    scores = logits.log_softmax(-1).transpose(0, 1)
    return functional.ctc_loss(scores, wanted, steps, lengths, reduction="none", zero_infinity=True)
