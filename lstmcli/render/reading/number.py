"""The views of `read`."""

import numpy as np
from PIL import Image
from rich.text import Text

from lstmcli.render import glyphs
from lstmcli.render.blocks import page, prose
from lstmcli.render.listing import STATUS_STYLES, framed, headline, list_line
from lstmcli.results.numbers import Number
from lstmcli.text import printable

_TALLEST = 26  # pixels, two to a line, so that the view fits in 24 lines
_CELL = 3  # columns for a character's confidence and a gap
_DOUBTFUL = 0.9


def _reading(result: Number) -> str:
    shown = f"{result.text} at {result.confidence:.3f}" if result.text else result.words or ""
    return f"{printable(shown):17} "


def _characters(result: Number, width: int) -> list[Text]:
    """Each under its place in a picture `width` wide, or as near as the one before allows."""
    if not (result.characters and result.image_box):
        return []
    left, _, right, _ = result.image_box
    characters, confidences = Text(), Text()
    for index, each in enumerate(result.characters):
        column = round(((each.box[0] + each.box[2]) / 2 - left) / (right - left) * width)
        column = min(column, width + 2 - _CELL * (len(result.characters) - index))
        gap = " " * max(index > 0, column - confidences.cell_len)
        style = STATUS_STYLES["unsure" if each.confidence < _DOUBTFUL else "ok"]
        characters.append(f"{gap}{each.character} ", style)
        confidences.append(f"{gap}{min(99, int(each.confidence * 100)):<2}")
    return [
        characters,
        confidences,
        Text("Under each character is its confidence, in percent.", "dim"),
    ]


def one_image(result: Number, width: int) -> Text:
    lines = [headline(result, _reading(result)) + printable(result.place)]
    lines += prose(printable(result.reason or ""), width)
    if result.image is not None:
        rows, columns = result.image.shape
        scale = min(_TALLEST / rows, (width - 2) / columns)
        size = max(1, int(columns * scale)), 2 * max(5, round(rows * scale / 2))
        small = Image.fromarray(result.image).resize(size, Image.Resampling.HAMMING)
        ink = np.asarray(small)
        ink = ink.clip(0, max(0.3, float(np.quantile(ink, 0.95))))  # or a dark rule hides the rest
        lines += framed("the model's input", glyphs.picture(ink), size[0])
        lines += _characters(result, size[0])
    return page(lines)


def one_line(result: Number, width: int | None) -> Text:
    return list_line(result, _reading(result), width)
