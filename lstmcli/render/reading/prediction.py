"""The views of `predict`."""

import math
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from PIL import Image
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.page.preview import Preview
from lstmcli.render import glyphs
from lstmcli.render.blocks import page, prose
from lstmcli.render.listing import STATUS_STYLES, framed, headline, list_line
from lstmcli.results.digits import Result
from lstmcli.text import printable

# Five rows of three cells, each row an octal digit.
_LARGE = ("75557", "26227", "71747", "71717", "55711", "74717", "74757", "71111", "75757", "75717")
_PHOTO_COLUMNS, _BAR_LABELS = 20, 12
_FEW_UNITS = 8
_STRIP_UNITS = 64


def _large_digit(digit: int | None) -> list[str]:
    rows = "71202" if digit is None else _LARGE[digit]
    return [
        "".join("██" if cell == "1" else "  " for cell in f"{int(row):03b}")
        for row, repeat in zip(rows, (1, 2, 1, 2, 1), strict=True)
        for _ in range(repeat)
    ]


def _bars(result: Result, model: Model, width: int) -> list[Text]:
    if result.scores is None:
        return []
    rows = list(zip("0123456789", result.scores, strict=True))
    if model.outputs > len(rows):
        rows.append(("none", max(0.0, 1 - sum(result.scores))))
    if model.temperature is not None:
        title = "probability" if result.first_guess is None else "with 2nd opinion"
    else:
        title = "sigmoid outputs" if "sigmoid" in model.output_activation else "uncalibrated score"
    lines = [Text(f"  {title}", "dim"), Text()]
    for label, score in rows:
        style = STATUS_STYLES[result.status] if label == str(result.digit) else ""
        lines.append(Text(f"{label:>5} {score:.3f} {glyphs.bar(score, width)}", style))
    return lines


def _numbers(name: str, values: Floats, width: int) -> Iterator[Text]:
    cells = [f"{value:.4f}" for value in values.tolist()]
    cell = max(7, *map(len, cells)) + 1
    per_line = max(1, min(8, (width - 8) // cell))
    for start in range(0, len(cells), per_line):
        label = f"{name}[{start}]" if len(cells) > per_line else f"final {name}"
        yield Text(label.ljust(7) + "".join(c.rjust(cell) for c in cells[start : start + per_line]))


def _states(h: Floats, c: Floats, every: bool, width: int) -> Iterator[Text]:
    if every or len(h) <= _FEW_UNITS:
        yield from _numbers("h", h, width)
        yield from _numbers("c", c, width)
        return
    shown = min(len(h), 2 * _STRIP_UNITS)
    per_line = max(8, min(_STRIP_UNITS, width - 10))
    for name, values, limit in ("h", h, 1), ("c", c, 3):
        for start in range(0, shown, per_line):
            strip = glyphs.signed_strip(values[start : min(shown, start + per_line)], limit)
            yield Text.assemble(f"{name}[{start}]".ljust(7), strip)
    legend = glyphs.signed_strip(np.linspace(-1, 1, 8), 1)
    units = f"{len(h)} units" if shown == len(h) else f"{shown} of {len(h)} units"
    yield Text.assemble(
        "       ", legend, (f" h -1 to 1, c -3 to 3; {units}; numbers: --states", "dim")
    )


def _reading(result: Result) -> str:
    return f"{'' if result.digit is None else f'{result.digit} at {result.confidence:.3f}':12}"


def _photo(preview: Preview, style: str) -> list[Text]:
    """A character is two pixels high. The box is drawn just outside the mark, where it can be."""
    height, width = preview.darkness.shape
    scale = min(_PHOTO_COLUMNS / width, SIDE / height)
    columns, rows = max(3, round(width * scale)), max(3, round(height * scale / 2))
    small = np.asarray(
        Image.fromarray(preview.darkness**2).resize((columns, rows), Image.Resampling.BOX)
    )
    cells = [
        [(shade, "") for shade in glyphs.shades(row)] for row in small / max(small.max(), 1e-3)
    ]
    mark = np.divide(preview.mark, preview.size * 2)
    left, top = (
        max(0, math.floor(at * side) - 1)
        for at, side in zip(mark[:2], (columns, rows), strict=True)
    )
    right, bottom = (
        min(side - 1, math.ceil(at * side))
        for at, side in zip(mark[2:], (columns, rows), strict=True)
    )
    for y in range(top, bottom + 1):
        for x in range(left, right + 1):
            row, column = (y == top) - (y == bottom), (x == left) - (x == right)
            if row or column:
                cells[y][x] = (" ││", "─┌┐", "─└┘")[row][column], style
    return framed("photo", [Text.assemble(*row) for row in cells], columns)


def _side_by_side(*blocks: list[Text]) -> list[Text]:
    widths = [max(line.cell_len for line in block) if block else 0 for block in blocks]
    return [
        Text().join(
            cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True)
        )
        for row in zip_longest(*blocks, fillvalue=Text())
    ]


def one_image(result: Result, width: int, model: Model, states: bool) -> Text:
    """Within 80×24, unless `states` asks for every number."""
    lines = [headline(result, _reading(result)) + printable(result.place)]
    lines += prose(printable(result.reason or ""), width)
    if result.image is not None:
        style = STATUS_STYLES[result.status]
        is_digit = result.not_a_digit <= (result.confidence or 0)
        digit = [
            Text(f"{row:7}", style)
            for row in [""] * 4 + _large_digit(result.digit if is_digit else None)
        ]
        photo = _photo(result.preview, style) if result.preview and width >= 76 else []
        pictures = _side_by_side(
            digit, photo, framed("the model's input", glyphs.picture(result.image), SIDE)
        )
        room = width - pictures[0].cell_len - _BAR_LABELS
        if room >= 4:
            lines += _side_by_side(pictures, _bars(result, model, min(20, room)))
        else:
            lines += pictures + _bars(result, model, max(4, min(20, width - _BAR_LABELS)))
    if result.h is not None and result.c is not None:
        lines += _states(result.h, result.c, states, width)
    return page(lines)


def one_line(result: Result, width: int | None, states: bool) -> Text:
    line = list_line(result, _reading(result), width)
    if states and result.h is not None and result.c is not None:
        return Text("\n").join([line, *_states(result.h, result.c, True, width or 80)])
    return line
