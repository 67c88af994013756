"""`--overlay`: a page with its cells and their readings drawn on it."""

import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from lstmcli.page.geometry import Quad
from lstmcli.render.reading.grid_text import cell_text
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell

_LEAST_CELL = 44  # pixels; a page with smaller cells is enlarged, so that the labels can be read
_LARGEST_SIDE = 3200
_SURE, _TO_CHECK, _OTHER = (0, 110, 200), (220, 90, 0), (120, 120, 120)
_UNREAD = (170, 0, 170)

_font = functools.cache(ImageFont.load_default)


def _shorter_side(outline: Quad) -> float:
    return min(math.dist(outline[0], outline[1]), math.dist(outline[0], outline[3]))


def overlay(result: PageResult[Cell] | PageResult[Field]) -> Image.Image | None:
    """None if the page could not be read."""
    if result.photo is None:
        return None
    photo, size = result.photo
    cells: Sequence[Cell | Field] = result.readings
    drawn = [(c, c.outline * photo.size / size) for c in cells if c.outline is not None]
    sides = sorted(_shorter_side(outline) for _, outline in drawn) or [_LEAST_CELL]
    side = max(1, sides[len(sides) // 2])
    scale = max(1, min(_LEAST_CELL / side, _LARGEST_SIDE / max(photo.size)))
    page = photo.convert("RGB").resize((round(photo.width * scale), round(photo.height * scale)))
    pen, font = ImageDraw.Draw(page, "RGBA"), _font(min(36, max(10, round(0.3 * side * scale))))
    labels = []
    for cell, outline in sorted(drawn, key=lambda pair: pair[0].needs_checking):
        colour = _TO_CHECK if cell.needs_checking else _SURE if cell.status == "ok" else _OTHER
        corners = [(x * scale, y * scale) for x, y in outline]
        if cell.needs_checking:
            pen.polygon(corners, (*colour, 50))
        pen.line([*corners, corners[0]], colour if cell.needs_checking else (*_SURE, 150), 2)
        labels.append(
            (
                corners[0],
                "abc" if cell.is_words and not cell.words else cell_text(cell),
                colour,
                "la",
            )
        )
        if isinstance(cell, Field):
            labels.append((corners[0], cell.name or "", (0, 0, 0), "ld"))
        elif cell.row == 1 and cell is next(
            c for c in result.readings if isinstance(c, Cell) and c.table == cell.table
        ):
            labels.append((corners[0], f"table {cell.table}", (0, 0, 0), "ld"))
    for box in result.unread:
        left, top, right, bottom = (edge * page.width / size[0] for edge in box)
        pen.rectangle((left - 3, top - 3, right + 3, bottom + 3), None, _UNREAD, 2)
        labels.append(((left - 5, top - 3), "not read", _UNREAD, "ld"))
    for (x, y), text, colour, anchor in labels:
        pen.text((x + 2, y), text, colour, font, anchor, stroke_width=2, stroke_fill="white")
    return page
