"""Draw the sample mark sheet: `python samples/make_table.py`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lstmcli.training.synthetic import letterforms, pen_paths
from lstmcli.training.synthetic.glyphs import normalised

ROWS = [
    ["Name", "Maths", "French", "Art"],
    ["Amara", "78", "64", "91"],
    ["Ben", "52", "47.5", "80"],
    ["Chen", "95", "", "73"],
    ["Dmitri", "36", "82", "AB"],
    ["Elena", "100", "59", "24"],
    ["Farah", "67", "88.5", "45"],
]
COLUMNS, TOP, ROW, PAGE = (120, 460, 740, 1020, 1300), 220, 120, (1420, 1200)  # pixels
BLUE, BLACK, PAPER, DESK = (30, 50, 150), (35, 35, 40), (248, 246, 240), (120, 90, 65)


def handwritten(text: str, rng: np.random.Generator) -> Image.Image:
    strokes, x = [], 0.0
    for character in text:
        if character == ".":
            glyph = [np.array([[0, 0.95], [0.05, 1], [0, 1]])]
        else:
            paths = (
                letterforms.DIGIT_PATHS[int(character)]
                if character.isdigit()
                else letterforms.OTHER_PATHS[character]
            )
            glyph = normalised(pen_paths.write(paths[0], rng, wobble=0.55))
        strokes += [stroke + np.array([x, rng.normal(0, 0.02)]) for stroke in glyph]
        x += max(stroke[:, 0].max() for stroke in glyph) + 0.25
    return pen_paths.draw(strokes, round(max(x - 0.25, 1) * rng.uniform(62, 76)), 6)


def sheet(rng: np.random.Generator) -> Image.Image:
    page = Image.new("RGB", PAGE, PAPER)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(56)
    draw.text((COLUMNS[0], TOP - 110), "Spring term", BLACK, font)
    for row, column in np.ndindex(len(ROWS), len(ROWS[0])):
        left, right, top = COLUMNS[column], COLUMNS[column + 1], TOP + row * ROW
        draw.rectangle((left, top, right + 3, top + ROW + 3), outline=BLACK, width=4)
        if not (row and column):
            draw.text((left + 35, top + ROW / 2), ROWS[row][column], BLACK, font, "lm")
        elif ROWS[row][column]:
            mark = handwritten(ROWS[row][column], rng)
            corner = rng.normal([left + right - mark.width, 2 * top + ROW - mark.height], [30, 12])
            page.paste(BLUE, tuple((corner / 2).astype(int).tolist()), mark)
    return page


def photograph(page: Image.Image, rng: np.random.Generator) -> Image.Image:
    view = (1.2, 0.16, -190, -0.05, 1.25, -30, 0.00001, 0.00013)
    how = Image.Transform.PERSPECTIVE, view, Image.Resampling.BICUBIC
    photo = page.transform((1500, 1240), *how, fillcolor=DESK).reduce(2)
    y, x = np.mgrid[0 : 1 : photo.height * 1j, 0 : 1 : photo.width * 1j]
    light = (0.98 - 0.08 * y) * (0.86 + 0.14 * np.tanh(14 * (1.35 - x - 0.7 * y)))
    pixels = np.asarray(photo.filter(ImageFilter.GaussianBlur(0.5))) * light[..., None]
    return Image.fromarray((pixels + rng.normal(0, 2, (*x.shape, 1))).clip(0, 255).astype("u1"))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    photograph(sheet(rng), rng).save(Path(__file__).parent / "tables" / "marks.jpg", quality=80)
