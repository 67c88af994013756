"""From pixels to ink: how much darker (or lighter) than the paper around it each pixel is."""

import numpy as np

from lstmcli.activations import Floats
from lstmcli.imaging.decode import Pixels
from lstmcli.imaging.filters import Array, close, quantile


def _plainest_channel(pixels: Pixels) -> Array:
    """The channel that varies most, so that ink as bright as its paper still shows."""
    channel: Array = pixels[pixels[:, ::3, ::3].std(axis=(1, 2)).argmax() if len(pixels) > 1 else 0]
    return channel


def _rim(grey: Array) -> Array:
    return np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])


def _averaging(length: int, reach: int) -> Floats:
    """The matrix that takes a moving average."""
    near = np.abs(np.arange(length)[:, None] - np.arange(length)) <= reach
    matrix: Floats = (near / near.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix


def is_light_ink(pixels: Pixels) -> bool:
    grey = _plainest_channel(pixels)
    low, high = int(grey.min()), int(grey.max())
    rim = _rim(grey)
    # On a clean image the rim is paper, unless it is only a margin around a sheet.
    for light, tones in (True, rim - low), (False, high - rim):
        if (tones <= 0.12 * (high - low)).mean() > 0.55:
            is_rim_tone = grey < (low + high) / 2 if light else grey > (low + high) / 2
            sheet_reach = max(
                2, min(grey.shape) // 4 if max(grey.shape) < 40 else max(grey.shape) // 7
            )
            if close(is_rim_tone, sheet_reach).mean() > 0.9:
                return light
    # Ink is a few pixels far from their surroundings, to one side. A shadow's edge has both.
    step = max(1, max(grey.shape) // 128)
    grey = grey[::step, ::step].astype(np.float32)
    height, width = grey.shape
    reach = max(3, max(height, width) // 8)
    detail = grey - _averaging(height, reach) @ grey @ _averaging(width, reach).T
    detail *= np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]) ** 0.5
    cubes = detail * detail * detail
    return bool(cubes.sum() > 0.3 * np.abs(cubes).sum())


def _edge_energy(grey: Array) -> float:
    values = grey.astype(np.float32)
    down, across = values[1:] - values[:-1], values[:, 1:] - values[:, :-1]
    return float(np.vdot(down, down) + np.vdot(across, across))


def _paper_reach(pixels: Pixels) -> int:
    """Half the widest stroke to allow for. Any more than needed takes shadows for ink."""
    grey = _plainest_channel(pixels)
    narrow = max(5, round(np.sqrt(grey.size) / 22))
    wide = max(narrow, max(grey.shape) // 4)
    energy, left_over = _edge_energy(grey), _edge_energy(close(grey, narrow))
    if left_over < 0.08 * energy:
        return narrow
    return wide if left_over - _edge_energy(close(grey, wide)) > 0.08 * energy else narrow


def darkness(pixels: Pixels) -> Floats:
    """(channels, height, width): the share of the paper's light that is missing."""
    reach = _paper_reach(pixels)
    paper = np.stack([close(channel, reach) for channel in pixels])
    # The floor keeps noise in a nearly black channel, or a deep shadow, from becoming ink.
    light = np.maximum(paper, max(40, int(0.5 * quantile(paper[:, ::4, ::4], 0.8))))
    missing: Floats = (paper - pixels).astype(np.float32) / light
    return missing


def darkness_on_even_paper(pixels: Pixels) -> Floats:
    """The same, for a crop so tight that strokes run along its edges."""
    paper = np.array([quantile(channel, 0.9) for channel in pixels], np.float32)[:, None, None]
    missing: Floats = (paper - pixels).clip(0) / np.maximum(paper, 40)
    return missing
