"""From pixels to ink: how much darker (or lighter) than the paper around it each pixel is."""

import math

import numpy as np

from lstmcli.imaging.filters import Array, close, quantile, rim
from lstmcli.inputs.pictures import Pixels
from lstmcli.network.activations import Floats

_DEEPEST_SHADE = 0.7  # of the lit paper; deeper shade would magnify its lines and its noise
_STROKE_EDGES = 0.04  # of all edges; when this much is left in the paper, strokes are too


def _plainest_channel(pixels: Pixels) -> int:
    """The channel that varies most, so that ink as bright as its paper still shows."""
    step = 1 + min(pixels.shape[1:]) // 40
    samples = pixels[:, ::step, ::step].reshape(len(pixels), -1).astype(np.float64)
    return int((np.vecdot(samples, samples) - samples.sum(1) ** 2 / samples.shape[1]).argmax())


def _is_clean_paper_dark(grey: Array, low: int, high: int) -> bool | None:
    """Paper is the tone of the corners or of most of the rim, if that is one extreme and the
    other is thin like a stroke. None if the image is not as clean as that."""
    corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
    for pixels, share in (corners, 1), (rim(grey), 0.55):
        for is_dark, distances in (True, pixels - low), (False, high - pixels):
            if np.count_nonzero(distances <= 0.12 * (high - low)) < share * len(pixels):
                continue
            surrounded = np.ones(np.add(grey.shape, 2), bool)
            surrounded[1:-1, 1:-1] = (grey < (low + high) / 2) == is_dark
            reach = max(2, max(grey.shape) // (4 if max(grey.shape) < 40 else 7))
            if np.count_nonzero(close(surrounded, reach)) > 0.9 * surrounded.size:
                return is_dark
    return None


def _moving_average(length: int, reach: int) -> Floats:
    near = (np.abs(np.arange(length)[:, None] - np.arange(length)) <= reach).astype(np.float32)
    matrix: Floats = near / near.sum(axis=1, keepdims=True)
    return matrix


def is_light_ink(pixels: Pixels) -> bool:
    step = 1 + math.isqrt(pixels[0].size) // 100
    grey = np.ascontiguousarray(pixels[_plainest_channel(pixels), ::step, ::step])
    tones = np.sort(grey, axis=None, kind="stable")
    low, quarter, median, high = tones[[0, tones.size // 4, tones.size // 2, -1]].tolist()
    if quarter - low >= 0.7 * (high - low):
        return False  # the usual case: nearly all of it is near the lightest tone
    if (is_dark := _is_clean_paper_dark(grey, low, high)) is not None:
        return is_dark
    if median > 190:
        return False  # nothing could stand out as lighter than this
    # Ink is a few pixels far from their surroundings, to one side. A shadow's edge has both.
    grey = grey[:: 1 + len(grey) // 300, :: 1 + grey.shape[1] // 300]
    height, width = grey.shape
    reach = max(3, max(height, width) // 8)
    detail = grey - _moving_average(height, reach) @ grey @ _moving_average(width, reach).T
    cubes = detail * detail * detail
    down, across = (np.hanning(length + 2)[1:-1] ** 1.5 for length in grey.shape)
    return bool(down @ cubes @ across > 0.3 * (down @ np.abs(cubes) @ across))


def _edges(grey: Array) -> tuple[float, float]:
    """The sum of the squared steps between neighbours, and the largest of them."""
    down = np.subtract(grey[1:, ::3], grey[:-1, ::3], dtype=np.float32)
    across = np.subtract(grey[::3, 1:], grey[::3, :-1], dtype=np.float32)
    squares = np.concatenate([down, across], axis=None) ** 2
    return float(squares.sum()), float(squares.max())


def _paper(pixels: Pixels) -> Pixels:
    """The image with its strokes filled in. A wider brush than they need takes shadows too."""
    narrow = max(5, round(math.sqrt(pixels[0].size) / 22))
    paper = np.stack([close(channel, narrow) for channel in pixels])
    plainest = _plainest_channel(pixels)
    (energy, steepest), (left, steepest_left) = _edges(pixels[plainest]), _edges(paper[plainest])
    # A shadow is soft, so even a little edge as steep as the pen's is part of a thick stroke.
    allowed = _STROKE_EDGES * energy * (0.1 if steepest_left > 0.25 * steepest else 1)
    if left > allowed:
        wide = max(narrow, max(pixels.shape) // 4)
        if left - _edges(close(pixels[plainest], wide))[0] > allowed:
            return np.stack([close(channel, wide) for channel in pixels])
    return paper


def darkness(pixels: Pixels) -> Floats:
    """(channels, height, width): the share of the paper's light that is missing."""
    paper = _paper(pixels)
    floor = max(40, int(_DEEPEST_SHADE * quantile(paper[:, ::8, ::8], 0.8)))
    missing: Floats = np.divide(paper - pixels, paper.clip(floor, 255), dtype=np.float32)
    return missing


def darkness_on_even_paper(pixels: Pixels) -> Floats:
    """The same, for a crop so tight that strokes run along its edges."""
    step = 1 + min(pixels.shape[1:]) // 40
    levels = [quantile(channel[::step, ::step], 0.9) for channel in pixels]
    paper = np.array(levels, np.float32)[:, None, None]
    missing: Floats = (paper - pixels).clip(0, None) / np.maximum(paper, 40)
    return missing
