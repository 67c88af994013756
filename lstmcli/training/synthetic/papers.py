"""What is on a page before anyone writes. Each gives darkness from 0 to 1 at each pixel."""

import math

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    coordinates,
    log_uniform,
    pick,
    smooth_noise,
)


class Sheet:
    """A tilted and bent page, seen around `box`, where the writing is, in pixels."""

    def __init__(
        self, rng: Rng, shape: Shape, box: list[float], size: float, is_level: bool = False
    ) -> None:
        """`size` is a digit's height in pixels."""
        self.rng, self.shape, self.box, self.size = rng, shape, box, size
        x, y = coordinates(shape)
        dx, dy = x - (box[0] + box[2]) / 2, y - (box[1] + box[3]) / 2
        tilt = (0.003 if is_level else pick(rng, [0, 0.01, 0.02, 0.03, 0.05, 0.12])) * rng.normal()
        tilt *= min(1, 2.5 * size / max(box[2] - box[0], 1))  # a long number follows its line
        bend, taper, lean = (
            rng.normal(0, 0.04 / max(shape), 3) * pick(rng, [0, 0.5, 1, 2]) * (not is_level)
        ).tolist()
        self.down = y + (tilt * dx + bend * dx * dx) + taper * dx * dy
        self.across = x - tilt * dy + lean * dx * dy

    def _stroke(self, distance: Floats, width: float) -> Floats:
        profile: Floats = (max(width, 1) / 2 + 0.5 - np.abs(distance)).clip(0, 1)
        return profile * min(1, width + 0.25)

    def _every(self, position: Floats, start: float, spacing: float, width: float) -> Floats:
        turns = (position - start) / spacing
        return self._stroke((turns - np.rint(turns)) * spacing, width)

    def _dashes(self, along: Floats, width: float) -> Floats:
        period = max(2.2, width * self.rng.uniform(2, 5))
        dashes: Floats = (np.sin(along * (2 * math.pi / period)) * 1.5 + 0.7).clip(0, 1)
        return dashes

    def ruling(self, pen_width: float, is_close: bool = False) -> Floats:
        """Lines or squares: plain or dotted, and perhaps with a stronger one every few."""
        rng, (_, top, _, foot) = self.rng, self.box
        spacing = max(3.2, self.size * log_uniform(rng, *pick(rng, [(0.05, 0.4), (0.25, 2.2)])))
        if is_close:
            spacing = log_uniform(rng, 3.5, 18)
        width = min(spacing / 4, pen_width * log_uniform(rng, 0.25, 1.2))
        start = rng.uniform(0, spacing) + top
        if chance(rng, 0.6):  # the writing stands on a line, or hangs from one
            start = pick(rng, [foot - pen_width / 2] * 2 + [top + pen_width / 2]) + rng.normal(
                0, 0.7
            )
        every, weak = pick(rng, [1, 1, 4, 4, 5]), rng.uniform(0.25, 0.7)
        is_dotted, is_squared = chance(rng, 0.22), chance(rng, 0.6)
        ways = [(self.down, self.across, start)]
        ways += [(self.across, self.down, rng.uniform(0, 5 * spacing))] * is_squared
        dark = np.zeros(self.shape, np.float32)
        for position, along, first in ways:
            fine = self._every(position, first, spacing, width) * rng.uniform(0.75, 1)
            fine *= self._dashes(along, width) if is_dotted else 1
            if position is self.across and chance(rng, 0.2):
                fine *= 0
            if every > 1:
                strong = self._every(position, first, spacing * every, width * rng.uniform(1, 1.7))
                fine = np.maximum(fine * weak, strong)
            dark = np.maximum(dark, fine)
        if chance(rng, 0.04):  # dots where the lines would cross
            dark = self._every(self.down, 0, spacing, width + 1)
            dark *= self._every(self.across, 0, spacing, width + 1)
        if chance(rng, 0.15):  # lines that stop
            position = pick(rng, [self.down, self.across])
            dark *= ((position - rng.uniform(0, position.max())) * pick(rng, [-1, 1])).clip(0, 1)
        dark *= (1 + smooth_noise(rng, self.shape, 14) * rng.uniform(0, 0.25)).clip(0, 1.3)
        return dark

    def dotted_line(self, drop: float) -> Floats:
        """Dots or dashes to write on, `drop` pixels under the writing's foot."""
        rng = self.rng
        width = max(1.1, self.size * log_uniform(rng, 0.05, 0.17))
        length = width * pick(rng, [1.25, 1.25, 1.25, rng.uniform(1.3, 4)])
        period = length + width * log_uniform(rng, 0.45, 2.2)
        along = self._every(self.across, rng.uniform(0, period), period, length)
        return self._stroke(self.down - self.box[3] - drop, width) * along

    def guide_lines(self, width: float, pen_width: float) -> Floats:
        """Lines or squares that the writing's top and foot both lie on."""
        rng, (left, top, right, foot) = self.rng, self.box
        rows = int(rng.integers(1, 10))
        spacing = max(3.5, (foot - top - pen_width) / rows)
        dark = self._every(self.down, top + pen_width / 2 + rng.normal(0, 0.25), spacing, width)
        if chance(rng, 0.5):
            dark = dark.clip(min=self._every(self.across, rng.uniform(left, right), spacing, width))
        return dark

    def margin(self, pen_width: float) -> Floats:
        """An upright line beside the writing: single, double or hatched."""
        rng, (left, _, right, _) = self.rng, self.box
        gap = self.size * rng.uniform(0.15, 1.2)
        distance = self.across - (left - gap if chance(rng, 0.65) else right + gap)
        width = pen_width * log_uniform(rng, 0.35, 1.2)
        dark = self._stroke(distance, width)
        if chance(rng, 0.4):
            apart = min(gap / 2, width * rng.uniform(1.2, 4))
            dark = self._stroke(np.abs(distance) - apart, width)
            if chance(rng, 0.4):
                hatch = self._every(self.down + self.across, 0, 3 * apart + 2, width)
                dark = np.maximum(dark, hatch * (np.abs(distance) < apart))
        return dark

    def frame(self, width: float, divisions: list[float], is_worn: bool = False) -> Floats:
        """A box, a table's cell or a comb, which the writing may touch or cross."""
        rng, (left, top, right, bottom) = self.rng, self.box
        room = self.size * rng.uniform(0.03, 1, 4) ** 2 * pick(rng, [0.4, 0.8, 1.3])
        room += self.size * 0.1 + width
        if chance(rng, 0.35):
            room[pick(rng, [0, 1, 2, 2, 3, 3, 3])] = self.size * rng.uniform(-0.17, 0.04)
        if right - left < 0.5 * self.size:  # or the box's side could not be told from a 1
            room[::2] = np.maximum(room[::2], self.size * rng.uniform(0.2, 0.5))
        left, top, right, bottom = (np.array(self.box) + room * [-1, -1, 1, 1]).tolist()
        left, right = (divisions[0], divisions[-1]) if divisions else (left, right)
        is_table = chance(rng, 0.5)
        level = np.zeros(self.shape, np.float32)
        upright = level.copy()
        for y in top, bottom:
            if chance(rng, 0.9):
                level = np.maximum(
                    level, self._stroke(self.down - y, width * rng.uniform(0.7, 1.3))
                )
        for x in divisions or (left, right):
            if divisions or chance(rng, 0.9):
                upright = np.maximum(upright, self._stroke(self.across - x, width))
        if not is_table:
            level *= self._stroke(self.across - (left + right) / 2, right - left + width)
            upright *= self._stroke(self.down - (top + bottom) / 2, bottom - top + width)
        if divisions and chance(rng, 0.35):  # a comb's teeth
            upright *= self.down > bottom - self.size * rng.uniform(0.25, 0.6)
            level *= self.down > (top + bottom) / 2
        dark = np.maximum(level, upright)
        if chance(rng, 0.08):
            dark *= self._dashes(self.down + self.across, width)
        if is_worn:  # but never right through, or what is left could not be told from a 1
            dark *= (smooth_noise(rng, self.shape, self.size) + 0.6).clip(0.3, 1)
        return dark

    def rules(self, width: float, places: list[float]) -> Floats:
        """Upright lines, from top to bottom."""
        return self._stroke(
            np.abs(self.across[..., None] - np.array(places, np.float32)).min(2), width
        )

    def table(self, width: float, row: float, column: float) -> Floats:
        """Cells of `row` by `column` pixels, from the image's corner."""
        return np.maximum(
            self._every(self.down, 0, row, width), self._every(self.across, 0, column, width)
        )

    def guilloche(self) -> Floats:
        """The fine waves that are printed on a cheque, or a screen's moiré."""
        rng, dark = self.rng, np.zeros(self.shape, np.float32)
        for _ in range(pick(rng, [1, 1, 2, 2, 3])):
            angle = rng.normal(0, 0.15) if chance(rng, 0.5) else rng.uniform(0, math.pi)
            position = self.down * math.cos(angle) + self.across * math.sin(angle)
            position += (
                smooth_noise(rng, self.shape, self.size * 1.5) * rng.uniform(0, 0.15) * self.size
            )
            period = max(2.2, self.size * log_uniform(rng, 0.08, 0.35))
            wave = 0.5 + 0.5 * np.sin(position * (2 * math.pi / period))
            dark = np.maximum(dark, wave ** pick(rng, [1, 2, 4]) * rng.uniform(0.5, 1))
        return dark

    def streaks(self) -> Floats:
        """What dust in a scanner leaves, or a crease."""
        rng, dark = self.rng, np.zeros(self.shape, np.float32)
        angle = pick(rng, [0, math.pi / 2, math.pi / 2, rng.uniform(0, math.pi)])
        position = self.down * math.cos(angle) + self.across * math.sin(angle)
        for _ in range(rng.integers(1, 5)):
            distance = position - rng.uniform(position.min(), position.max())
            dark = np.maximum(
                dark, self._stroke(distance, log_uniform(rng, 0.5, 3)) * rng.uniform(0.3, 1)
            )
        return dark

    def dust(self, pen_width: float) -> Floats:
        """Specks, which are smaller than a pen's dot."""
        rng, (x, y) = self.rng, coordinates(self.shape)
        dark = np.zeros(self.shape, np.float32)
        for _ in range(int(log_uniform(rng, 1, 25))):
            distance = np.hypot(x - rng.uniform(0, x.size), y - rng.uniform(0, y.size))
            dark = np.maximum(dark, self._stroke(distance, pen_width * rng.uniform(0.15, 0.6)))
        return dark

    def highlight(self) -> Floats:
        """A band from a highlighter, over some or all of the writing."""
        rng, (x, y), (left, top, right, bottom) = self.rng, coordinates(self.shape), self.box
        half = rng.uniform([0.4, 0.2], [1.3, 0.8]) * [right - left + 4, bottom - top]
        slope, shift = rng.normal(0, 0.08), rng.normal(0, 0.1) * self.size
        dx, dy = x - (left + right) / 2, y - (top + bottom) / 2 + (x - left) * slope + shift
        band: Floats = np.minimum(half[0] - np.abs(dx), half[1] - np.abs(dy)).clip(0, 1)
        return band

    def surround(self) -> Floats:
        """1 beyond the page's edges, which are clear of the writing."""
        rng, (left, top, right, bottom) = self.rng, self.box
        beyond = [left - self.across, top - self.down, self.across - right, self.down - bottom]
        share, outside = pick(rng, [0.3, 0.5, 1]), np.zeros(self.shape, np.float32)
        for distance in beyond:
            if chance(rng, share) and (room := float(distance.max())) > 0.15 * self.size + 2:
                edge = distance - rng.uniform(0.15 * self.size + 1, room)
                outside = np.maximum(outside, (edge / pick(rng, [1, 1, 1, 4])).clip(0, 1))
        return outside


def desk(rng: Rng, shape: Shape) -> Floats:
    """(3, height, width) from 0 to 1: wood, cloth, a keyboard, or the black of a scanner."""
    tone = pick(rng, [0.03, 1, rng.uniform(0.05, 0.9), rng.uniform(0.05, 0.9)])
    colour = tone * (1 + rng.normal(0, pick(rng, [0, 0.1, 0.3]), (3, 1, 1))).astype(np.float32)
    grain = smooth_noise(rng, shape, log_uniform(rng, 1.5, 14), log_uniform(rng, 0.4, 12))
    if chance(rng, 0.5):
        grain = smooth_noise(
            rng, (shape[1], shape[0]), log_uniform(rng, 1.5, 14), log_uniform(rng, 1, 12)
        ).T
    pattern = pick(rng, [grain, grain, np.tanh(4 * grain), 2 * np.exp(-12 * grain**2) - 1])
    surface: Floats = (colour * (1 - pattern * pick(rng, [0, 0.05, 0.15, 0.3, 0.5]))).clip(0, 1)
    return surface
