"""A table's shape on a page, and the page's pixels flattened along it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from lstmcli.errors import Error
from lstmcli.layout.regions import Span
from lstmcli.page.filters import Array, median
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture
from lstmcli.reasons import Reason

MOST_CELLS = 5000  # on a page; an A4 sheet of 5 mm squares has half as many


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise Error(
            f"the page has more than {MOST_CELLS:,} cells, which is the limit; if they are a "
            "table and not a pattern, read it in parts with --crop"
        )


@dataclass(frozen=True)
class Grid:
    nodes: Array  # (rows + 1, columns + 1, 2): x and y in the picture, where the dividers cross
    unit: float  # pixels: the height of a usual row, or less if its writing is small
    merged: tuple[Span, ...] = ()  # where one piece of writing takes up several places
    cell_doubts: Mapping[tuple[int, int], Reason] = field(default_factory=dict)  # by row and column

    @property
    def shape(self) -> tuple[int, int]:
        return self.nodes.shape[0] - 1, self.nodes.shape[1] - 1

    @property
    def quads(self) -> Array:
        """(places, 4, 2): the corners of each, clockwise from its top left."""
        n = self.nodes
        return np.stack([n[:-1, :-1], n[:-1, 1:], n[1:, 1:], n[1:, :-1]], 2).reshape(-1, 4, 2)

    @property
    def area(self) -> float:
        heights, widths = self.sizes()
        return float(heights.sum() * widths.sum())

    def corners(self, span: Span) -> Array:
        top, left = span.row, span.column
        bottom, right = top + span.rows, left + span.columns
        return self.nodes[[top, top, bottom, bottom], [left, right, right, left]]

    def sizes(self) -> tuple[Array, Array]:
        """Each row's height and each column's width, in pixels."""
        down, across = (np.linalg.norm(np.diff(self.nodes, axis=axis), axis=2) for axis in (0, 1))
        return down.mean(axis=1), across.mean(axis=0)

    def holds(self, points: Array) -> Array:
        """Whether each of `points` (n, 2) is within its outline, which then winds around it."""
        n = self.nodes
        rays = np.concatenate([n[0], n[:, -1], n[-1, ::-1], n[::-1, 0]]) - points[:, None]
        angles = np.unwrap(np.arctan2(rays[..., 1], rays[..., 0]))
        return np.asarray(np.abs(angles[:, -1] - angles[:, 0]) > np.pi)


def view_around(picture: Picture, points: Array, scale: float) -> tuple[Image.Image, Array]:
    """The part of the picture that holds `points`, at about `scale`, and the points within it."""
    box = Box.around(points, picture.size)
    pixels = picture.view(box, math.ceil(box.width * box.height * scale**2))
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    return image, (points - box[:2]) * image.size / (box.width, box.height)


def flatten(picture: Picture, nodes: Array, xs: Array, ys: Array, scale: float) -> Image.Image:
    """An RGB image in which `nodes[i, j]` lies at `xs[j], ys[i]`. Both start at 0."""
    source, nodes = view_around(picture, nodes, scale)
    sample = np.atleast_3d(np.asarray(source.resize((16, 16), Image.Resampling.NEAREST)))
    usual = tuple(median(sample.reshape(256, -1), 0).astype(int).tolist())
    pieces = [
        (
            (int(xs[j]), int(ys[i]), int(xs[j + 1]), int(ys[i + 1])),
            tuple(nodes[[i, i + 1, i + 1, i], [j, j, j + 1, j + 1]].ravel()),
        )
        for i in range(len(ys) - 1)
        for j in range(len(xs) - 1)
    ]
    size = int(xs[-1]), int(ys[-1])
    flat = source.transform(
        size, Image.Transform.MESH, pieces, Image.Resampling.BILINEAR, fillcolor=usual
    )
    return flat.convert("RGB")
