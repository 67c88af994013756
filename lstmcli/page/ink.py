"""Finding the ink: a small network marks each pixel as writing or not."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from lstmcli.engine import tuned
from lstmcli.network.activations import Floats
from lstmcli.network.modelfile import bundled_model
from lstmcli.page.filters import quantile
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture

AREA = 128 * 128  # pixels that the network sees of a larger picture
LEAST_AREA = 56 * 56  # a smaller picture is enlarged to this
_LOWEST_STRIP, _LONGEST_SIDE = 32, 4096  # a long strip gets more pixels, within these
_COARSENING, _BLUR = 8, 1.6  # a pixel's surroundings reach about their product, in pixels
_ROWS = 64  # at a time, which then stay in the cache
_DARK_LEVEL = 48  # of 255; keeps a dark page's noise from passing for contrast
_FAINT = 0.08  # contrast above this is compressed, so that a black desk cannot drown a pencil
_ANY_MARK, _PLAIN_MARK = 0.45, 1.2  # contrasts, of about 5% and 15%
_PAPER_AROUND = 0.12  # of a view's shorter side
_REJECTED, _PLAUSIBLE = 0.03, 0.45  # chances: of a pixel, and of a picture's likeliest pixel
_SURE_OF_WRITING = 0.9
_NARROW = 3  # a picture's height over its width
_BOLD, _BOLD_WIDTH = 100, 0.06  # a stroke's contrast of 255, and its width over its height
_DARK = 0.4  # of the way from the paper's colour to the pen's
_STRAY_SHARE = 0.08  # of the dark pixels; paper with fewer that are no writing is bare


@functools.cache
def contrasts() -> Floats:
    """For every pair of 8-bit levels, by the surroundings' and then the pixel's."""
    around, pixel = np.indices((256, 256), np.float32).reshape(2, -1)
    table: Floats = np.arcsinh((around - pixel) / ((around + _DARK_LEVEL) * _FAINT))
    return table


def local_contrast(image: Image.Image) -> Floats:
    """The network's input (height, width, 4): how much darker than its surroundings each pixel
    is in red, green and blue, and how bright those surroundings are."""
    blurred = image.reduce(_COARSENING).filter(ImageFilter.GaussianBlur(_BLUR))
    around, pixels = (
        np.frombuffer(each.tobytes("raw", "RGBX"), np.uint8).reshape(image.height, image.width, 4)
        for each in (blurred.resize(image.size, Image.Resampling.BILINEAR), image)
    )
    features = np.empty(pixels.shape, np.float32)
    for top in range(0, image.height, _ROWS):
        rows = slice(top, top + _ROWS)
        pairs = around[rows] * np.uint16(256) + pixels[rows]
        contrasts().take(pairs, out=features[rows], mode="wrap")  # which checks no bounds
        features[rows, :, 3] = around[rows, :, 1] / np.float32(128) - 1
    return features


class InkMap(NamedTuple):
    writing: Floats  # (height, width): the chance that each pixel is writing
    colours: Floats  # (height, width, 3): what the network was shown, from 0 to 255
    shown: Box  # the part of the picture that it covers
    is_bare: bool = False  # the paper has nothing on it but the writing


def _view(picture: Picture, box: Box, area: int, least_area: int) -> Image.Image:
    multiple, sides = bundled_model("ink").size_multiple[0], (box[2] - box[0], box[3] - box[1])
    pixels = math.prod(sides)
    scale = math.sqrt(min(max(pixels, least_area), area) / pixels)
    scale = min(max(scale, min(1, _LOWEST_STRIP / sides[1])), _LONGEST_SIDE / max(sides))
    width, height = (multiple * max(1, int(side * scale / multiple + 0.6)) for side in sides)
    return picture.resized(box, (width, height))


def _marked_part(features: Floats) -> tuple[slice, ...]:
    """The network need not look at bare paper that is far from every mark."""
    multiple = bundled_model("ink").size_multiple[0]
    contrast = np.abs(features[..., 0] + features[..., 1] + features[..., 2])
    margin, window = int(_PAPER_AROUND * min(contrast.shape)), []
    for profile in contrast.max(axis=1), contrast.max(axis=0):
        if profile.max() < 3 * _PLAIN_MARK:
            return np.s_[:, :]
        first, last = np.flatnonzero(profile > 3 * _ANY_MARK)[[0, -1]].tolist()
        length = min(-((first - last - 2 * margin) // multiple) * multiple, len(profile))
        start = min(max(0, (first + last + 1 - length) // 2), len(profile) - length)
        window.append(slice(start, start + length))
    return tuple(window)


def find_inks(
    parts: Sequence[tuple[Picture, Box]], ink: str, area: int, least_area: int = LEAST_AREA
) -> list[InkMap]:
    """With `ink` "dark" or "light", only writing of that kind counts."""
    images = [_view(picture, box, area, least_area) for picture, box in parts]
    # Most writing is dark, so the network is surest of that.
    features = [local_contrast(ImageOps.invert(x) if ink == "light" else x) for x in images]
    windows = [_marked_part(each) for each in features]
    marked = [each[window] for each, window in zip(features, windows, strict=True)]
    maps = []
    for index, found in enumerate(tuned.run_ragged(bundled_model("ink"), marked)):
        writing = np.zeros(features[index].shape[:2], np.float32)
        writing[windows[index]] = found[..., 0]
        if ink != "auto":
            writing *= features[index][..., :3].max(axis=2) > 0
        maps.append(InkMap(writing, np.asarray(images[index], np.float32), parts[index][1]))
    return maps


def find_ink(picture: Picture, box: Box, ink: str = "auto", area: int = AREA) -> InkMap:
    return find_inks([(picture, box)], ink, area)[0]


def tightly_cut_one(ink_map: InkMap) -> InkMap | None:
    """One bold stroke down the middle, from edge to edge. The network takes it for a ruled line,
    or in a narrow picture has too little paper around it to see it."""
    height, width = ink_map.writing.shape
    is_narrow = height >= _NARROW * width
    if ink_map.writing.max() > _SURE_OF_WRITING and not is_narrow:
        return None
    grey = ink_map.colours.mean(axis=2)
    contrast = np.abs(grey - (grey.max() if is_narrow else quantile(grey, 0.5)))
    darkness = contrast / max(contrast.max(), 1)
    is_dark = darkness > _DARK
    middle = is_dark[:, width // 3 : width - width // 3]
    is_one = middle.any(axis=1).mean() > 0.9 and is_dark.sum() > _BOLD_WIDTH * height**2
    is_one &= is_narrow or middle.sum() > (1 - _STRAY_SHARE) * is_dark.sum()
    return (
        ink_map._replace(writing=darkness, is_bare=True)
        if is_one and contrast.max() > _BOLD
        else None
    )


def completed(ink_map: InkMap) -> InkMap:
    """On bare paper there are no lines to tell from the writing. So if the network rejects none of
    what is dark outright, the strokes that it only doubts count too."""
    if one := tightly_cut_one(ink_map):
        return one
    writing, colours = ink_map.writing.ravel(), ink_map.colours.reshape(-1, 3)
    is_rejected = writing < _REJECTED
    if writing.max() < _PLAUSIBLE or not is_rejected.any():
        return ink_map
    weights = np.array([writing * writing, is_rejected], np.float32)
    pen, paper = weights @ colours / weights.sum(axis=1, keepdims=True)
    step = (pen - paper) / max(float((pen - paper) @ (pen - paper)), 1.0)
    darkness = colours @ step - paper @ step  # 0 for the paper, and 1 for the pen
    is_dark = darkness > _DARK
    if np.count_nonzero(is_dark & is_rejected) >= _STRAY_SHARE * np.count_nonzero(is_dark):
        return ink_map
    whole = np.maximum(writing, darkness.clip(0, 1) * ~is_rejected)
    return ink_map._replace(writing=whole.reshape(ink_map.writing.shape), is_bare=True)
