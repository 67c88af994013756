"""The picture of `trace --plot`: eight heat maps on a 16:9 slide, with the steps going down."""

import io
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstmcli.network.activations import Floats
from lstmcli.tracing.recording import Trace, colour_range

_SIZE = 1920, 1080
_MAP = 392, 336  # a whole number of pixels for each of 28 rows and columns
_FIRST_MAP = 96, 160
_PITCH = 464, 470
_MOST_UNITS = 12  # as many as there is room to label
_INK, _FAINT = (30, 30, 35), (105, 105, 112)

# Lightness carries the size, and blue against orange the sign, so colour-blind eyes lose nothing.
_GREYS = (255, 255, 255), (20, 20, 20)
_PURPLES = (250, 248, 253), (160, 140, 205), (55, 15, 115)
_SIGNED = (15, 65, 140), (110, 170, 220), (248, 248, 248), (245, 170, 85), (150, 60, 0)

Colours = tuple[tuple[int, int, int], ...]


class _Panel(NamedTuple):
    title: str
    values: Floats  # (steps, columns)
    span: tuple[float, float]
    axis: str
    labels: list[str]  # one for each column
    unsigned: Colours = _PURPLES


def plotted_steps(count: int) -> set[int]:
    """Evenly spread, and no more than a map has rows of pixels."""
    return set(np.linspace(1, count, min(count, _MAP[1])).round().astype(int).tolist())


def _write(
    image: Image.Image, xy: tuple[float, float], text: str, size: int, anchor: str = "ls"
) -> None:
    colour = _INK if size > 20 else _FAINT
    ImageDraw.Draw(image).text(xy, text, colour, ImageFont.load_default(size), anchor)


def _paint(
    image: Image.Image, shares: Floats, colours: Colours, xy: tuple[int, int], size: tuple[int, int]
) -> None:
    stops = np.linspace(0, 1, len(colours))
    channels = [np.interp(shares, stops, channel) for channel in zip(*colours, strict=True)]
    cells = Image.fromarray(np.dstack(channels).round().astype(np.uint8))
    image.paste(cells.resize(size, Image.Resampling.BOX), xy)
    outline = xy[0] - 1, xy[1] - 1, xy[0] + size[0], xy[1] + size[1]
    ImageDraw.Draw(image).rectangle(outline, outline=_FAINT)


def _ticks(count: int, most: int, length: int) -> list[tuple[int, float]]:
    """Up to `most` of `count` cells along `length` pixels: each one's index and middle."""
    stride = math.ceil(count / most)
    return [(n, (n + 0.5) * length / count) for n in range(0, count, stride)]


def _draw(image: Image.Image, panel: _Panel, steps: list[int], left: int, top: int) -> None:
    (width, height), (low, high) = _MAP, panel.span
    right, bottom = left + width, top + height
    colours = _SIGNED if low < 0 else panel.unsigned
    _write(image, (left, top - 12), panel.title, 26)
    _paint(image, (panel.values.astype(float) - low) / (high - low), colours, (left, top), _MAP)
    _write(image, (left - 8, top - 12), "step", 17, "rs")
    for n, y in _ticks(len(steps), 10, height):
        _write(image, (left - 8, top + y), str(steps[n]), 17, "rm")
    for n, x in _ticks(len(panel.labels), _MOST_UNITS, width):
        _write(image, (left + x, bottom + 22), panel.labels[n], 16, "ms")
    _write(image, (left, bottom + 52), panel.axis, 18)
    _paint(image, np.linspace(0, 1, 140)[None], colours, (right - 180, bottom + 39), (140, 14))
    is_clipped = bool(np.abs(panel.values).max() > high)
    _write(image, (right - 188, bottom + 52), f"{'< ' * is_clipped}{low:.3g}", 17, "rs")
    _write(image, (right - 32, bottom + 52), f"{'> ' * is_clipped}{high:.3g}", 17)


def _panels(trace: Trace, units: list[int]) -> list[_Panel]:
    features = list(map(str, range(trace.model.inputs)))
    maps = [
        _Panel(
            f"{name}: {meaning}",
            trace.values[name][:, units],
            trace.colour_range(name, units),
            "unit",
            list(map(str, units)),
        )
        for name, meaning in trace.recurrent.MEANINGS.items()
    ]
    title, axis = ("guess", "digit") if trace.model.reads_digits else ("output", "output")
    x, y = trace.inputs, trace.guesses
    return [
        _Panel("input", x, colour_range(x), "column", features, _GREYS),
        *maps,
        _Panel(f"{title} so far *", y, colour_range(y), axis, trace.output_names),
    ]


def plot(trace: Trace, name: str, unit: int | None) -> bytes:
    count = trace.units
    units, which = list(range(count)), f"all {count} units"
    if unit is not None:
        units, which = [unit], f"unit {unit} of {count}"
    elif count > _MOST_UNITS:
        units = trace.ranked_units()[:_MOST_UNITS]
        which = f"the top {_MOST_UNITS} of {count} units, {trace.ranking}"
    if len(trace.steps) < trace.steps[-1]:
        which += f"; {len(trace.steps)} of {trace.steps[-1]:,} steps, evenly spread"
    image = Image.new("RGB", _SIZE, "white")
    left, top = _FIRST_MAP
    # The built-in font has little beyond ASCII.
    title = f"{Path(name).name} through {Path(trace.model.name).name}"
    _write(image, (left, 58), title.encode("ascii", "replace").decode(), 38)
    _write(image, (left, 96), f"LSTM layer {trace.layer}: {which}", 22)
    for index, panel in enumerate(_panels(trace, units)):
        row, place = divmod(index, 4)
        _draw(image, panel, trace.steps, left + place * _PITCH[0], top + row * _PITCH[1])
    note = "* What the output layer would give had the input ended there; not the model's belief."
    _write(image, (left + 3 * _PITCH[0] + _MAP[0], _SIZE[1] - 22), note, 18, "rs")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
