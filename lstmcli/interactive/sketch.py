"""Strokes of the mouse, as a picture that `predict` can read."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw

from lstmcli.network.activations import Floats

Cell = tuple[int, int]  # a column and a line of the canvas

_DOT = 6  # pixels across a character, which is twice as tall
_PEN_SHARE = 1 / 16  # of the canvas's shorter side


@dataclass
class Sketch:
    columns: int = 1
    lines: int = 1
    strokes: list[list[Cell]] = field(default_factory=list)

    def picture(self) -> Image.Image:
        """Black on white. It grows to hold strokes that a smaller window no longer shows."""
        cells = [(self.columns - 1, self.lines - 1), *(c for each in self.strokes for c in each)]
        columns, lines = (max(axis) + 1 for axis in zip(*cells, strict=True))
        image = Image.new("L", (columns * _DOT, lines * 2 * _DOT), 255)
        pen, width = ImageDraw.Draw(image), max(2 * _DOT, round(min(image.size) * _PEN_SHARE))
        for stroke in self.strokes:
            points = [((x + 0.5) * _DOT, (2 * y + 1) * _DOT) for x, y in stroke]
            pen.line(points, 0, width)
            for point in points:
                pen.circle(point, (width - 1) / 2, 0)
        return image

    def dots(self) -> Floats:
        """The ink from 0 to 1, with a value for each half of a character."""
        return 1 - np.asarray(self.picture().reduce(_DOT), np.float32) / 255

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.picture().save(buffer, "PNG")
        return buffer.getvalue()
