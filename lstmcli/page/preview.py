"""Small copies of a picture, to show what was read on it."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.page.geometry import Box
from lstmcli.page.lines import as_darkness
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture

_SIDE = 120  # pixels of a preview
_PHOTO_AREA = 2_500_000  # and of a photo


class Preview(NamedTuple):
    darkness: Floats  # 0 is paper, and 1 the darkest ink
    mark: Box  # in the picture
    size: tuple[int, int]  # of the picture


class Photo(NamedTuple):
    image: Image.Image
    size: tuple[int, int]  # of the picture


def preview_of(picture: Picture, line: Line) -> Preview:
    width, height = (max(1, round(side * _SIDE / max(picture.size))) for side in picture.size)
    colours = np.asarray(picture.resized(Box(0, 0, *picture.size), (width, height)))
    return Preview(as_darkness(line.as_grey(colours)).clip(0, 1), line.body_box, picture.size)


def photo_of(picture: Picture) -> Photo:
    scale = min(1, math.sqrt(_PHOTO_AREA / math.prod(picture.size)))
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return Photo(picture.resized(Box(0, 0, *picture.size), (width, height)), picture.size)
