"""A quick reading of lines that the layout network found, without looking for their ink."""

import numpy as np
from PIL import Image

from lstmcli.layout.grid import flatten
from lstmcli.network.model import LINE_HEIGHT, Model
from lstmcli.page.filters import Array, quantile
from lstmcli.page.geometry import Box, Quad
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture, picture_of
from lstmcli.recognise.transcript import Transcript, transcribe

_LONGEST = 10  # times its height; only so much of a line is read
_MARGIN = 0.15, 0.4  # heights of a line, at its top and foot and at its ends
_PAPER = 0.375, 0.75  # the same, of all that is cut out with it
_MOST_STRIPS = 200  # that are searched for numbers
_LIKELY_NUMBER = 0.8


def cut_strip(picture: Picture, quad: Quad, longest: float = _LONGEST) -> Image.Image:
    """Level, and with enough paper around it for the reader's framing."""
    along, down = quad[1] - quad[0], quad[3] - quad[0]
    height = float(np.hypot(*down))
    length = min(np.hypot(*along) / height, longest)
    along = along / np.hypot(*along) * height
    above, beside = _PAPER
    y, x = np.meshgrid([-above, 1 + above], [-beside, length + beside], indexing="ij")
    nodes = quad[0] + x[..., None] * along + y[..., None] * down
    xs, ys = (np.array([0, int(LINE_HEIGHT * np.ptp(each))]) for each in (x, y))
    framed = height * (1 + 2 * _MARGIN[0])  # which is what becomes the reader's LINE_HEIGHT
    return flatten(picture, nodes, xs, ys, LINE_HEIGHT / framed)


def transcribe_strips(model: Model, images: list[Image.Image]) -> list[Transcript]:
    lines = []
    for image in images:
        down, across = LINE_HEIGHT * np.subtract(_MARGIN, _PAPER)
        box = Box(0, 0, *image.size).grown(across, down)
        grey = np.asarray(image.crop(box).convert("L"))
        # Most of it is paper, so its mean is pulled towards the ink.
        ink_to_paper = np.full(3, 1 if grey.mean() < quantile(grey, 0.5) else -1, np.float32)
        ink = np.ones((1, 1), np.float32)
        lines.append((picture_of(image), Line(ink, ink, box, box, ink_to_paper, False, False)))
    return transcribe(model, lines, Framing())


def numbers_among(model: Model, picture: Picture, quads: Array) -> list[Box]:
    """The lines that are one number each, and so no sentence or title."""
    lengths, heights = (np.hypot(*(quads[:, corner] - quads[:, 0]).T) for corner in (1, 3))
    quads = quads[lengths <= _LONGEST * heights][:_MOST_STRIPS]
    read = transcribe_strips(model, [cut_strip(picture, quad) for quad in quads])
    return [
        Box.around(quad, picture.size)
        for quad, each in zip(quads, read, strict=True)
        if each.number_chance > _LIKELY_NUMBER and max(each.numbers.values()) > _LIKELY_NUMBER
    ]
