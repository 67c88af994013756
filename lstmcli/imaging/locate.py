"""The locator: a chain of steps from a picture to crops that might be its digit."""

from collections.abc import Iterator
from typing import NamedTuple

from lstmcli.activations import Floats
from lstmcli.imaging import paper
from lstmcli.imaging.decode import Box, Picture
from lstmcli.imaging.fit import fit
from lstmcli.imaging.frame import without_frame
from lstmcli.imaging.marks import find_mark
from lstmcli.imaging.ruling import without_ruling

AREA = 280 * 280  # pixels that the locator works on


class Crop(NamedTuple):
    image: Floats  # (28, 28)
    box: Box | None
    has_neighbour: bool = False
    is_side_by_side: bool = False


def crops(picture: Picture, ink: str = "auto") -> Iterator[Crop]:
    pixels = picture.view((0, 0, *picture.size), AREA)
    if ink == "light" or (ink == "auto" and paper.is_light_ink(pixels)):
        pixels = ~pixels
    if max(pixels.shape) <= 32:
        dark = paper.darkness_on_even_paper(pixels).max(axis=0)
    else:
        dark = paper.darkness(pixels).max(axis=0)
        if min(dark.shape) >= 24:
            dark = without_ruling(without_frame(dark))
    mark = find_mark(dark)
    if mark:
        yield Crop(fit(mark.ink), mark.box, mark.has_neighbour, mark.is_side_by_side)
