"""A flat sheet of paper that is being drawn on, and the truth about each of its pixels."""

import enum

import numpy as np
from PIL import Image, ImageDraw

from lstmcli.network.activations import Floats
from lstmcli.training.synthetic.chance import Rng, Shape, chance, log_uniform, smooth_noise
from lstmcli.training.synthetic.tables.faces import Coverage

Area = tuple[float, float, float, float]  # left, top, right, bottom
Point = tuple[float, float]

DARK = 0.45  # a tone below this is printed on in white
SIZE_STEPS = 32  # for each doubling of `Sheet.sizes`


class Truth(enum.IntEnum):
    """The bits of `Sheet.truth`."""

    ROW_DIVIDER = 1
    COLUMN_DIVIDER = 2
    WRITING = 4
    TABLE = 8
    NUMBER = 16
    STRUCK = 32


def _window(area: Area) -> tuple[slice, slice]:
    left, top, right, bottom = (max(0, int(edge + 0.5)) for edge in area)
    return np.s_[top:bottom, left:right]


class Sheet:
    def __init__(self, rng: Rng, shape: Shape) -> None:
        self.rng, self.shape = rng, shape
        self.tones = np.ones(shape, np.float32)  # of the paper and its shading, with 1 for white
        self.truth = np.zeros(shape, np.uint8)
        self.sizes = np.zeros(shape, np.uint8)  # of the writing, as a logarithm; 0 for none
        self._ink = np.zeros(shape, np.uint8)
        self._rules = Image.new("L", shape[::-1])
        self.pen = ImageDraw.Draw(self._rules)

    def mark(self, area: Area, truth: int) -> None:
        self.truth[_window(area)] |= int(truth)

    def set_apart(self, table: Area, gap: float) -> None:
        """Nothing within `gap` of it counts as a table, or the network could not show two."""
        left, top, right, bottom = table
        self.truth[_window((left - gap, top - gap, right + gap, bottom + gap))] &= 255 - Truth.TABLE
        self.mark(table, Truth.TABLE)

    def mark_size(self, area: Area, size: float) -> None:
        self.sizes[_window(area)] = min(255, max(1, round(SIZE_STEPS * np.log2(size))))

    def shade(self, area: Area, tone: float | Floats) -> None:
        self.tones[_window(area)] = tone

    def stamp(self, line: Coverage, left: float, top: float) -> None:
        x, y = round(left), round(top)
        line = line[max(0, -y) :, max(0, -x) :]
        window = self._ink[max(0, y) :, max(0, x) :][: line.shape[0], : line.shape[1]]
        np.maximum(window, line[: window.shape[0], : window.shape[1]], out=window)

    def write(self, line: Coverage, left: float, top: float, truth: int = Truth.WRITING) -> Area:
        """A line from a `Face`, with the top of its digits at `top`."""
        height = len(line) / 2
        self.stamp(line, left, top - height / 2)
        area = left, top, left + line.shape[1], top + height
        # A little lower than its digits, so that the lines of dense print stay apart.
        self.mark((left - 0.5, top + height / 12, area[2] + 0.5, area[3] - height / 12), truth)
        return area

    def rule(self, points: list[Point], strength: float, width: float = 1) -> None:
        self.pen.line(points, int(255 * min(1, strength)), max(1, round(width)))

    def paste(self, other: "Sheet", area: Area, corner: tuple[int, int]) -> None:
        """Moves what is on `other` into a `corner` of `area`, where (1, 0) is the top right."""
        drawn = Image.fromarray(other.truth).getbbox() or (0, 0, *other.shape[::-1])
        x, y = (round(area[n + 2 * corner[n]] - drawn[n + 2 * corner[n]]) for n in (0, 1))
        own = _window((x + drawn[0], y + drawn[1], x + drawn[2], y + drawn[3]))
        (height, width), top, left = self.tones[own].shape, own[0].start - y, own[1].start - x
        part = np.s_[top : top + height, left : left + width]
        self.tones[own], self.sizes[own] = other.tones[part], other.sizes[part]
        self._ink[own] = np.maximum(other._ink, np.asarray(other._rules))[part]
        self.truth[own] = other.truth[part]

    def picture(self) -> Floats:
        """(height, width), from 0 for black to 1."""
        rng = self.rng
        rules = np.asarray(self._rules, np.float32)
        if chance(rng, 0.3):  # worn type, or a scan that lost parts of the lines
            wear = smooth_noise(rng, self.shape, log_uniform(rng, 5, 60))
            rules *= (wear * rng.uniform(0.2, 0.6) + 0.9).clip(0, 1)
        ink = np.maximum(rules, self._ink) / 255
        if chance(rng, 0.12):  # the other side shows through
            ink = np.maximum(ink, np.roll(ink[:, ::-1], 7, axis=0) * log_uniform(rng, 0.02, 0.1))
        colour = np.where(self.tones < DARK, np.float32(1), np.float32(rng.uniform(0, 0.2)))
        picture: Floats = self.tones + (colour - self.tones) * ink
        return picture
