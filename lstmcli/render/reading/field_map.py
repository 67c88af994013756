"""The picture that `form init` draws: each field's name on the form, with a scale in pixels."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from lstmcli.inputs.templates import FieldSpec

_LEAST_SIDE, _LARGEST_SIDE = 1600, 2800  # pixels
_MARGIN = 56
_TICKS = 25  # at most, along the longer side
_COLOURS = {"number": (0, 90, 200), "tick": (0, 130, 60), "picture": (170, 60, 170)}


def field_map(form: Image.Image, fields: Sequence[FieldSpec]) -> Image.Image:
    zoom = min(max(max(form.size), _LEAST_SIDE), _LARGEST_SIDE) / max(form.size)
    width, height = (round(side * zoom) for side in form.size)
    sheet = Image.new("RGB", (width + _MARGIN, height + _MARGIN), "white")
    faded = form.convert("L").resize((width, height)).point(lambda level: 110 + level * 145 // 255)
    sheet.paste(faded, (_MARGIN, _MARGIN))
    pen, font = ImageDraw.Draw(sheet, "RGBA"), ImageFont.load_default(17)
    steps = (n * 10**power for power in range(7) for n in (1, 2, 5))
    step = next(each for each in steps if each * _TICKS >= max(form.size))
    for mark in range(0, max(form.size), step):
        at = _MARGIN + mark * zoom
        pen.line([(at, _MARGIN - 10), (at, sheet.height)], (0, 0, 0, 28))
        pen.line([(_MARGIN - 10, at), (sheet.width, at)], (0, 0, 0, 28))
        pen.text((at, _MARGIN - 12), str(mark), "black", font, "ms")
        pen.text((_MARGIN - 12, at), str(mark), "black", font, "rm")
    for field in fields:
        left, top, right, bottom = (_MARGIN + edge * zoom for edge in field.box)
        colour = _COLOURS[field.kind]
        pen.rectangle((left, top, right, bottom), (*colour, 25), colour, 2)
        for index in range(1, field.comb or 1):
            x = left + (right - left) * index / (field.comb or 1)
            pen.line([(x, bottom - 10), (x, bottom)], colour, 2)
        size = min(22, max(12, round(1.8 * (right - left) / len(field.name))))
        name = ImageFont.load_default(size)
        pen.text((left + 4, top + 3), field.name, colour, name, stroke_width=2, stroke_fill="white")
    return sheet
