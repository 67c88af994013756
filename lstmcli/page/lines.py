"""A line of writing as the number reader takes it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT
from lstmcli.page.filters import quantile
from lstmcli.page.fit import stroke_width
from lstmcli.page.geometry import Box
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture

STRETCH = 1.25  # widens the line, so that even a 1 or a dot has a step to itself
LONGEST_LINE = 100  # times its height
_LEAST_SIDE_MARGIN = 0.25
# A stroke that is finer than this share of the line's height would vanish among the paper's lines
# and shadows. So the ink finder's map is drawn over the photo, which is faded to this strength.
_HAIRLINE, _FADED = 0.035, 0.4
_FAINTEST = 6.0  # of 255; fainter marks are not magnified any further


class Framing(NamedTuple):
    margin: float = 0.1  # above and below the writing, as a share of its height
    stretch: float = STRETCH
    side_margin: float = _LEAST_SIDE_MARGIN  # in the same unit


class LineCrop(NamedTuple):
    image: Floats  # (32, width): 0 is paper, and 1 full ink
    box: Box  # in the picture, which it may overhang


def as_darkness(grey: Floats) -> Floats:
    """Dark ink from 0 to 255, as about 0 for the paper and 1 for the darkest ink."""
    paper = quantile(grey, 0.7)
    return ((paper - grey) / max(paper - quantile(grey, 0.01), _FAINTEST)).clip(-1, 1.5)


def _as_drawn(line: Line, seen: Box, size: tuple[int, int]) -> Floats:
    """The ink finder's map of the line, in its place in a picture of `seen`."""
    x, y = size[0] / seen.width, size[1] / seen.height
    own = max(1, round(line.box.width * x)), max(1, round(line.box.height * y))
    drawn = Image.new("F", size)
    corner = round((line.box.left - seen.left) * x), round((line.box.top - seen.top) * y)
    drawn.paste(Image.fromarray(line.ink).resize(own, Image.Resampling.BILINEAR), corner)
    ink = np.asarray(drawn)
    full: Floats = ink / max(quantile(ink, 0.99), 0.1)
    return full


def crop_line(picture: Picture, line: Line, framing: Framing) -> LineCrop:
    height = line.box.height
    if line.box.width > LONGEST_LINE * height:
        raise Error(
            f"the line is more than {LONGEST_LINE} times as long as it is high; "
            "read a part of it with --crop"
        )
    wanted = line.box.grown(framing.side_margin * height, framing.margin * height)
    seen = wanted.within(Box(0, 0, *picture.size))
    least = line.box.grown(_LEAST_SIDE_MARGIN * height, 0)  # as bare paper, beyond the picture
    box = wanted._replace(left=min(seen.left, least.left), right=max(seen.right, least.right))
    width = max(16, 4 * round(LINE_HEIGHT * framing.stretch * box.width / box.height / 4))
    x, y = width / box.width, LINE_HEIGHT / box.height
    left, top = round((seen.left - box.left) * x), round((seen.top - box.top) * y)
    left, top = min(left, width - 1), min(top, LINE_HEIGHT - 1)
    size = (
        min(max(1, round(seen.width * x)), width - left),
        min(max(1, round(seen.height * y)), LINE_HEIGHT - top),
    )
    darkness = as_darkness(line.as_grey(np.asarray(picture.resized(seen, size))))
    if len(line.ink) > LINE_HEIGHT and stroke_width(line.ink) < _HAIRLINE * len(line.ink):
        darkness = np.maximum(_FADED * darkness, _as_drawn(line, seen, size))
    image = np.zeros((LINE_HEIGHT, width), np.float32)
    image[top : top + size[1], left : left + size[0]] = darkness
    return LineCrop(image, box)
