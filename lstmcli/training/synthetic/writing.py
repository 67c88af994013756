"""Writing before it is inked: strokes for a pen, or a picture, in units of a digit's height."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from lstmcli.training.synthetic.chance import Rng
from lstmcli.training.synthetic.pen_paths import Stroke

_PIXELS_PER_UNIT = 40  # of a line that is made of real digits' own pictures


@dataclass
class Writing:
    strokes: list[Stroke] = field(default_factory=list)  # for a pen to follow
    picture: Image.Image | None = None  # what is already inked: print, or real digits
    picture_box: tuple[float, float, float, float] = (0, 0, 0, 0)
    divisions: list[float] = field(default_factory=list)  # x between the boxes of a comb
    rules: list[float] = field(default_factory=list)  # x of its cell's sides, which show plainly
    own_box: tuple[float, float, float, float] | None = None  # if `picture` shows more than that
    text: str = ""  # as a hand wrote it, with a space for each wide gap
    spans: list[tuple[float, float]] = field(default_factory=list)  # of each character, across
    dots: list[int] = field(default_factory=list)  # which of `strokes` are decimal marks

    def outline(self) -> Stroke:
        """Points whose extent is the writing's."""
        corners = np.array(self.own_box or self.picture_box)[[[0, 1], [2, 1], [0, 3], [2, 3]]]
        return np.vstack([*self.strokes, *([corners] if self.picture else [])])

    def box(self) -> list[float]:
        points = self.outline()
        return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def line(rng: Rng, start: tuple[float, float], end: tuple[float, float], bow: float) -> Stroke:
    """A stroke that is about `bow` of its length away from straight."""
    along, (dx, dy) = np.linspace(0, 1, 7)[:, None], np.subtract(end, start)
    bend = 4 * along * (1 - along) * rng.normal(0, bow)
    points: Stroke = start + along * [dx, dy] + bend * [-dy, dx]
    return points


def paste(writing: Writing, pictures: list[tuple[np.ndarray, Stroke]]) -> None:
    corners = np.vstack([diagonal for _, diagonal in pictures])
    origin, end = corners.min(axis=0), corners.max(axis=0)
    width, height = np.ceil((end - origin) * _PIXELS_PER_UNIT).astype(int) + 1
    writing.picture, writing.picture_box = Image.new("L", (width, height)), (*origin, *end)
    for picture, diagonal in pictures:
        corner, far = ((diagonal - origin) * _PIXELS_PER_UNIT).astype(int)
        size = np.maximum(far - corner + 1, 1).tolist()
        mask = Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC)
        writing.picture.paste(255, tuple(corner.tolist()), mask)
