"""Draw the sample stack of forms, and its template: `python samples/make_forms.py`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lstmcli.training.synthetic import letterforms, pen_paths
from lstmcli.training.synthetic.glyphs import normalised

PAGE = (1000, 1300)
BLUE, BLACK, PAPER, DESK = (30, 50, 150), (35, 35, 40), (250, 249, 245), (120, 90, 65)
# Each field's label, box, and comb or kind.
FIELDS = {
    "counter": ("Counter", (260, 270, 900, 340), "picture"),
    "hours": ("Hours", (260, 370, 480, 440), "number"),
    "rain": ("Rain", (720, 385, 762, 427), "tick"),
    "bicycles": ("Bicycles", (630, 590, 900, 680), 3),
    "cars": ("Cars", (630, 680, 900, 770), 3),
    "lorries": ("Lorries", (630, 770, 900, 860), 3),
    "total": ("Total", (630, 900, 900, 990), 3),
}
CHECK = "bicycles + cars + lorries = total"
# The fourth does not add up. A space is a box that was left empty.
PAGES = [
    ("Amara", "2.5", "", " 48", "215", " 17", "280"),
    ("Ben", "3", "v", " 26", "340", " 52", "418"),
    ("Chen", "1.5", "", "103", " 97", "  8", "208"),
    ("Dara", "4", "X", " 35", "462", " 29", "536"),
    ("Elena", "2", "", " 74", "186", "   ", "260"),
    ("Farah", "3.5", "v", " 59", "273", " 40", "372"),
]
TURNS = [0, 0, 90, 0, 180, 0]
NOTES = [
    "Stand where you can see both lanes, and count every vehicle that passes.",
    "Write one digit in each box. Buses and tractors count as lorries.",
    "Hand this sheet in at the town hall by Friday.",
]
_STROKES = {
    ".": [[[0, 0.95], [0.05, 1], [0, 1]]],
    "-": [[[0, 0.52], [0.6, 0.48]]],
    "X": [[[0, 0], [0.7, 1]], [[0.7, 0], [0, 1]]],
    "v": [[[0, 0.55], [0.3, 1], [0.9, 0]]],
}

Rng = np.random.Generator
Hand = Callable[[str, float, Rng], Image.Image]  # a text and its height, to how inked each pixel is


def pen(text: str, height: float, rng: Rng) -> Image.Image:
    strokes, x = [], 0.0
    for character in text:
        if character.isdigit():
            paths = letterforms.DIGIT_PATHS[int(character)]
            glyph = normalised(pen_paths.write(paths[0], rng, wobble=0.55))
        elif character in _STROKES:
            glyph = [np.add(each, rng.normal(0, 0.02, 2)) for each in _STROKES[character]]
        else:
            glyph = normalised(
                pen_paths.write(letterforms.OTHER_PATHS[character.upper()][0], rng, 0.55)
            )
        strokes += [stroke + np.array([x, rng.normal(0, 0.02)]) for stroke in glyph]
        x += max(stroke[:, 0].max() for stroke in glyph) + 0.25
    ink = Image.new("L", (round(3 * height * (x + 0.3)), round(3 * height * 1.4)))
    for stroke in strokes:
        points = [tuple(point) for point in (3 * height * (stroke + 0.2)).tolist()]
        ImageDraw.Draw(ink).line(points, 255, 11, "curve")
    return ink.reduce(3)


def blank(fields=FIELDS, notes=NOTES) -> Image.Image:
    page = Image.new("RGB", PAGE, PAPER)
    draw = ImageDraw.Draw(page)

    def printed(text: str, x: float, y: float, size: int) -> None:
        draw.text((x, y), text, BLACK, ImageFont.load_default(size), "lm")

    printed("Traffic count", 100, 130, 64)
    printed("Mill Lane survey, sheet TC-2", 100, 200, 28)
    draw.rectangle((100, 530, 900, 590), outline=BLACK, width=3)
    printed("Kind of vehicle", 120, 560, 28)
    printed("How many passed", 650, 560, 28)
    for label, (left, top, right, bottom), comb in fields.values():
        start = 120 if isinstance(comb, int) else left - (80 if comb == "tick" else 160)
        printed(label, start, (top + bottom) / 2, 32)
        if isinstance(comb, int):
            draw.rectangle((100, top - 1, right, bottom + 1), outline=BLACK, width=3)
            for x in np.linspace(left, right, comb + 1)[:-1]:
                draw.line((x, top, x, bottom), BLACK, 2)
        elif comb == "picture":
            draw.line((left, bottom, right, bottom), BLACK, 2)
        else:
            draw.rectangle((left, top, right, bottom), outline=BLACK, width=2)
    for row, note in enumerate(notes):
        printed(note, 100, 1080 + 42 * row, 24)
    return page


def filled(
    texts: Mapping[str, str], rng: Rng, hand: Hand = pen, colour=BLUE, fields=FIELDS, notes=NOTES
) -> Image.Image:
    """A comb's text has a character for each box, or else | between its boxes."""
    page = blank(fields, notes)
    for name, text in texts.items():
        _, (left, top, right, bottom), comb = fields[name]
        parts = [text] if isinstance(comb, str) else text.split("|") if "|" in text else text
        width = (right - left) / len(parts)
        for index, each in enumerate(parts):
            if each.strip():
                mark = hand(
                    each, (bottom - top) * (0.8 if comb == "tick" else rng.uniform(0.48, 0.62)), rng
                )
                if mark.width > 1.1 * width:
                    mark = mark.resize((round(1.1 * width), mark.height))
                middle = rng.normal(
                    [left + (index + 0.5) * width, (top + bottom) / 2], (bottom - top) / 22
                )
                page.paste(
                    colour, tuple((middle - np.divide(mark.size, 2)).astype(int).tolist()), mark
                )
    return page


def photograph(
    page: Image.Image, rng: Rng, slant: float = 0.04, bend: float = 5, tilt: float = 4
) -> Image.Image:
    """`slant` is how far each corner strays, as a share of the page, `bend` how far its middle
    does, in pixels, and `tilt` is in degrees."""
    width, height = page.size
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    angle = np.radians(rng.uniform(-tilt, tilt))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    seen = 0.78 * (corners + rng.uniform(-slant, slant, (4, 2)) * page.size) @ turn
    seen = (seen - seen.min(axis=0) + 30).astype(np.float32)
    columns, rows = (seen.max(axis=0) + 30).astype(int)
    y, x = np.mgrid[:rows, :columns].astype(np.float32)
    places = cv2.perspectiveTransform(np.dstack([x, y]), cv2.getPerspectiveTransform(seen, corners))
    waves = places[..., ::-1] / [height, width] * rng.uniform(3, 7, 2) + rng.uniform(0, 6, 2)
    places = (places + bend * np.sin(waves)).astype(np.float32)
    soft = np.asarray(page.filter(ImageFilter.GaussianBlur(0.7)))
    photo = cv2.remap(soft, places, None, cv2.INTER_LINEAR, borderValue=DESK)
    shadow = np.tanh(12 * (rng.uniform(0.6, 1.4) - x / columns - rng.uniform(0, 0.8) * y / rows))
    light = (0.98 - 0.08 * y / rows) * (0.87 + 0.13 * shadow)
    noisy = photo * light[..., None] + rng.normal(0, 1.5, (rows, columns, 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def template(page: str, fields=FIELDS, checks=(CHECK,)) -> str:
    lines = [f'page = "{page}"', f"checks = {json.dumps(checks)}"]
    for name, (_, box, comb) in fields.items():
        lines += ["", f"[fields.{name}]", f"box = {list(box)}"]
        lines += [f"comb = {comb}" if isinstance(comb, int) else f'kind = "{comb}"'] * (
            comb != "number"
        )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    rng, folder = np.random.default_rng(0), Path(__file__).parent / "forms"
    (folder / "pages").mkdir(parents=True, exist_ok=True)
    blank().convert("L").save(folder / "traffic.png", optimize=True)
    (folder / "traffic.toml").write_text(template("traffic.png"))
    for number, (texts, turn) in enumerate(zip(PAGES, TURNS, strict=True), 1):
        page = filled(dict(zip(FIELDS, texts, strict=True)), rng)
        # The first is nearly straight, since `form init` draws the form in its frame.
        photo = photograph(page, rng, *((0.005, 1, 0.5) if number == 1 else ()))
        photo.rotate(turn, expand=True).save(folder / "pages" / f"{number}.jpg", quality=70)
