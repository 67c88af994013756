"""A small copy of a picture, to show which of its marks was read."""

from typing import NamedTuple

import numpy as np

from lstmcli.imaging.lines import as_darkness
from lstmcli.imaging.marks import Line
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pictures import Picture
from lstmcli.network.activations import Floats

_SIDE = 120


class Preview(NamedTuple):
    darkness: Floats  # 0 is paper, and 1 the darkest ink
    mark: tuple[float, ...]  # left, top, right and bottom, as shares of the picture


def preview_of(picture: Picture, line: Line) -> Preview:
    width, height = (max(1, round(side * _SIDE / max(picture.size))) for side in picture.size)
    colours = np.asarray(picture.resized(Box(0, 0, *picture.size), (width, height)))
    mark = tuple(edge / side for edge, side in zip(line.body_box, picture.size * 2, strict=True))
    return Preview(as_darkness(line.as_grey(colours)).clip(0, 1), mark)
