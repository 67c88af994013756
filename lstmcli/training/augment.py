"""Random distortions of a batch, standing in for other hands, pens and papers."""

import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.network.model import SIDE

_AXIS = (torch.arange(SIDE) * 2 + 1) / SIDE - 1
_PIXELS = torch.stack([_AXIS.repeat(SIDE), _AXIS.repeat_interleave(SIDE), torch.ones(SIDE**2)], 1)


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def _sometimes(count: int, share: float) -> Tensor:
    return (torch.rand(count, 1, 1, 1) < share).float()


def _smooth_noise(count: int, channels: int, cells: int) -> Tensor:
    coarse = torch.randn(count, channels, cells, cells)
    stretch = functional.interpolate(
        torch.eye(cells)[None], SIDE, mode="linear", align_corners=True
    )
    return stretch[0].T @ coarse @ stretch[0]


def _warp(images: Tensor) -> Tensor:
    """Turn, slant, stretch and shift each image, and bend it elastically."""
    count = len(images)
    strength = _uniform(count, 0.2, 1.2).view(count)
    angle, slant, size, aspect, x, y = torch.randn(6, count).clamp(-2, 2) * strength
    angle, slant = 0.15 * angle, 0.15 * slant
    width, height = (0.07 * size + 0.16 * aspect).exp(), (0.07 * size).exp()
    matrix = torch.stack(
        [
            *(width * angle.cos(), width * (slant - angle.sin()), 0.06 * x),
            *(height * angle.sin(), height * angle.cos(), 0.06 * y),
        ],
        dim=1,
    )
    grid = (_PIXELS @ matrix.view(-1, 3).T).view(SIDE, SIDE, count, 2).permute(2, 0, 1, 3)
    bend = 0.07 * _smooth_noise(count, 2, 5) + 0.025 * _smooth_noise(count, 2, 10)
    grid = grid + (bend * strength.view(-1, 1, 1, 1)).permute(0, 2, 3, 1)
    return functional.grid_sample(images, grid, align_corners=False)


def _change_pen(images: Tensor) -> Tensor:
    """Thicker, thinner, blurred, sharper or uneven strokes."""
    count = len(images)
    for share in 0.35, 0.15:
        padded = functional.pad(images, (1, 1, 1, 1))
        rows = padded[:, :, :-2] + 2 * padded[:, :, 1:-1] + padded[:, :, 2:]
        blurred = (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16
        images = images.lerp(blurred, _sometimes(count, share) * _uniform(count, 0.2, 1))
    images = images / images.amax(dim=(2, 3), keepdim=True).clamp(min=0.5)
    floor = _sometimes(count, 0.5) * _uniform(count, 0, 0.35)
    images = ((images - floor) / (1 - floor) * _uniform(count, 0.95, 1.5)).clamp(0, 1)
    fading = _sometimes(count, 0.25) * (0.3 * _smooth_noise(count, 1, 7)).clamp(0, 0.7)
    return images * (1 - fading)


def _band(count: int) -> tuple[Tensor, Tensor]:
    """A nearly level or upright line across each image, and the position along it."""
    axis = torch.arange(SIDE, dtype=torch.float32) - SIDE / 2
    upright = _sometimes(count, 0.4)
    across = upright * axis + (1 - upright) * axis[:, None]
    along = upright * axis[:, None] + (1 - upright) * axis
    distance = across - _uniform(count, -10, 10) - _uniform(count, -0.08, 0.08) * along
    return (_uniform(count, 0.7, 1.3) - distance.abs()).clamp(0, 1), along


def _add_leftovers(images: Tensor) -> Tensor:
    """What removing the paper's lines leaves: gaps in strokes, and faint bits of line."""
    count = len(images)
    gap, _ = _band(count)
    images = images * (1 - gap * _sometimes(count, 0.12))
    for _ in range(2):
        line, along = _band(count)
        piece = (along - _uniform(count, -8, 8)).abs() < _uniform(count, 1, 10)
        images = images.maximum(line * piece * _sometimes(count, 0.08) * _uniform(count, 0.15, 0.7))
    return images


def augment(images: Tensor) -> Tensor:
    """(count, 28, 28) from 0 to 1, to the same."""
    return _add_leftovers(_change_pen(_warp(images[:, None])))[:, 0]
