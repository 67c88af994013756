"""The pictures of `trace --plot`: heat maps on a 16:9 slide, with the steps going down."""

import io
import math
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.render.tracing.table import guess_title
from lstmcli.render.tracing.why import contest, method
from lstmcli.tracing.occlusion import Evidence
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.trace import Trace, colour_range, output_names

_SIZE = 1920, 1080
_MAP = 392, 336  # a whole number of pixels for each of 28 rows and columns
_FIRST_MAP = 96, 160
_PITCH = 464, 470
_WHY_SIDE, _WHY_PITCH = 532, 598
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
    is_short = max(map(len, panel.labels)) == 1
    for n, x in _ticks(len(panel.labels), _MOST_UNITS * (1 + is_short), width):
        _write(image, (left + x, bottom + 22), panel.labels[n], 16, "ms")
    _write(image, (left, bottom + 52), panel.axis, 18)
    _paint(image, np.linspace(0, 1, 140)[None], colours, (right - 180, bottom + 39), (140, 14))
    is_clipped = bool(np.abs(panel.values).max() > high)
    _write(image, (right - 188, bottom + 52), f"{'< ' * is_clipped}{low:.3g}", 17, "rs")
    _write(image, (right - 32, bottom + 52), f"{'> ' * is_clipped}{high:.3g}", 17)


def _panels(trace: Trace, units: list[int]) -> list[_Panel]:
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
    features = list(map(str, range(trace.inputs.shape[1])))
    title, axis = "input" if trace.inputs_are_the_models else "x: the layer's input", "column"
    if trace.model.takes.kind == "line":
        title, axis, features = "the line, turned clockwise", "row", features[::-1]
    panels = [_Panel(title, trace.inputs, trace.input_range, axis, features, _GREYS), *maps]
    if (y := trace.guesses) is not None:
        title = " ".join(guess_title(trace)).strip() + " *" * (not trace.answers_every_step)
        axis = "digit" if trace.model.reads_digits else "output"
        panels.append(_Panel(title, y, colour_range(y), axis, output_names(trace.model)))
    return panels


def _slide(name: str, model: Model, subtitle: str) -> Image.Image:
    image = Image.new("RGB", _SIZE, "white")
    # The built-in font has little beyond ASCII.
    title = f"{Path(name).name} through {Path(model.name).name}"
    _write(image, (_FIRST_MAP[0], 58), title.encode("ascii", "replace").decode(), 38)
    _write(image, (_FIRST_MAP[0], 96), subtitle, 22)
    return image


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def plot(trace: Trace, name: str, unit: int | None) -> bytes:
    count = trace.units
    units, which = list(range(count)), f"all {count} units"
    if unit is not None:
        units, which = [unit], f"unit {unit} of {count}"
    elif count > _MOST_UNITS:
        ranking = rank_units(trace)
        units = ranking.units[:_MOST_UNITS]
        which = f"the top {_MOST_UNITS} of {count} units, {ranking.method}"
    if len(trace.steps) < trace.step_count:
        which += f"; {len(trace.steps)} of {trace.step_count:,} steps, evenly spread"
    if trace.change:
        which += f". What if: {trace.change}"
    kind = type(trace.recurrent).__name__
    image = _slide(name, trace.model, f"{kind} {trace.layer_name}: {which}")
    left, top = _FIRST_MAP
    for index, panel in enumerate(_panels(trace, units)):
        row, place = divmod(index, 4)
        _draw(image, panel, trace.steps, left + place * _PITCH[0], top + row * _PITCH[1])
    if trace.guesses is not None and not trace.answers_every_step:
        note = (
            "* What the output layer would give had the steps ended there; not the model's belief."
        )
        _write(image, (left + 3 * _PITCH[0] + _MAP[0], _SIZE[1] - 22), note, 18, "rs")
    return _png(image)


def plot_why(evidence: Evidence, name: str) -> bytes:
    names, ink = output_names(evidence.model), evidence.image.clip(0, 1)
    limit = float(np.abs(evidence.effects).max())
    shares = evidence.effects / (limit or 1)
    maps = [
        ("the model's input", ink, _GREYS),
        (f"speaks for {names[evidence.answer]}", shares, _SIGNED[2:]),
        (f"speaks for {names[evidence.rival]}", -shares, _SIGNED[2::-1]),
    ]
    image = _slide(name, evidence.model, contest(evidence))
    top = _FIRST_MAP[1] + 40
    bottom = top + _WHY_SIDE
    for index, (title, values, colours) in enumerate(maps):
        left = _FIRST_MAP[0] + index * _WHY_PITCH
        _write(image, (left, top - 14), title, 30)
        _paint(image, values, colours, (left, top), (_WHY_SIDE, _WHY_SIDE))
        if index:
            _outline_ink(image, ink, left, top)
            _write(image, (left, bottom + 44), "0", 20)
            _paint(
                image, np.linspace(0, 1, 200)[None], colours, (left + 22, bottom + 28), (200, 18)
            )
            _write(image, (left + 232, bottom + 44), f"{limit:.2f} of the lead", 20)
    for index, line in enumerate(textwrap.wrap(method(evidence), 130)):
        _write(image, (_FIRST_MAP[0], bottom + 140 + 40 * index), line, 26)
    return _png(image)


def _outline_ink(image: Image.Image, ink: Floats, left: int, top: int) -> None:
    cell = _WHY_SIDE // len(ink)
    inked = np.kron(ink > 0.3, np.ones((cell, cell), bool))
    edges = (inked != np.roll(inked, 1, 0)) | (inked != np.roll(inked, 1, 1))
    image.paste(_FAINT, (left, top), Image.fromarray(edges))
