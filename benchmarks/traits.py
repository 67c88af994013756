"""Real digits with one awkward trait each. None of this is shared with the training generator."""

import io

import numpy as np
from pages import Digit, Rng, mark_of, paste, photograph
from PIL import Image, ImageDraw, ImageFilter, ImageOps

SIDE, MIDDLE = 240, 120
PAPER, NAVY, BLACK = (244, 243, 238), (25, 40, 130), (25, 25, 28)


def _written(digit, rng, size=None, paper=PAPER, ink=NAVY, side=SIDE):
    """The page, a way to draw on it, and the digit's box."""
    mark, page = mark_of(digit, size or rng.uniform(90, 130)), Image.new("RGB", (side, side), paper)
    paste(page, ink, mark, side / 2, side / 2)
    box = side / 2 + np.array([-mark.width, -mark.height, mark.width, mark.height]) / 2
    return page, ImageDraw.Draw(page), box.tolist()


def _pen(rng):
    return int(rng.integers(3, 10))


def circled(digit, rng):
    page, draw, _ = _written(digit, rng, size := rng.uniform(70, 110))
    x, y = size * rng.uniform(0.75, 1, 2)
    draw.ellipse([MIDDLE - x, MIDDLE - y, MIDDLE + x, MIDDLE + y], outline=NAVY, width=_pen(rng))
    return page


def underlined(digit, rng):
    page, draw, (_, _, _, bottom) = _written(digit, rng)
    y, half = bottom + rng.uniform(12, 30), rng.uniform(50, 75)
    draw.line([MIDDLE - half, y, MIDDLE + half, y + rng.normal(0, 2)], NAVY, _pen(rng))
    return page


def touching_its_box(digit, rng):
    page, draw, box = _written(digit, rng, ink=BLACK)
    room = rng.uniform(20, 45, 4)
    room[rng.integers(4)] = -2
    draw.rectangle((box + room * [-1, -1, 1, 1]).tolist(), outline=BLACK, width=3)
    return page


def tiny(digit, rng):
    return _written(digit, rng, rng.uniform(16, 30), side=int(rng.integers(300, 900)))[0]


def tilted(digit, rng):
    angle = rng.choice([-1, 1]) * rng.uniform(10, 20)
    return _written(digit, rng)[0].rotate(angle, Image.Resampling.BICUBIC, fillcolor=PAPER)


def broken(digit, rng):
    page, draw, (_, top, _, bottom) = _written(digit, rng)
    for y in rng.uniform(top, bottom, 2):
        draw.line([0, y + rng.normal(0, 20), SIDE, y + rng.normal(0, 20)], PAPER, 5)
    return page


def faint(digit, rng):
    ink = tuple(round(level * rng.uniform(0.88, 0.9)) for level in PAPER)
    return photograph(np.asarray(_written(digit, rng, ink=ink)[0], np.float32), 2, rng)


def crossed_seven(digit, rng):
    page, draw, _ = _written(digit, rng)
    row = np.flatnonzero(np.asarray(page)[MIDDLE + 8, :, 0] < 128)
    x = row[-1] - 5 if len(row) else MIDDLE
    draw.line([x - 24, MIDDLE + 10, x + 24, MIDDLE + 6], NAVY, 9)
    return page


def coloured(digit, rng):
    inks = (220, 30, 40), (20, 160, 70), (240, 150, 20), (230, 90, 190), (60, 190, 230)
    return _written(digit, rng, ink=inks[rng.integers(len(inks))])[0]


def red_on_green(digit, rng):
    return _written(digit, rng, paper=(30, 185, 15), ink=(255, 60, 60))[0]


def highlighted(digit, rng):
    band = Image.new("RGB", (SIDE, SIDE), "white")
    half, colour = rng.uniform(25, 80), [(255, 245, 70), (255, 150, 200)][rng.integers(2)]
    ImageDraw.Draw(band).rectangle([30, MIDDLE - half, 215, MIDDLE + half], colour)
    return Image.fromarray(np.minimum(np.asarray(band), np.asarray(_written(digit, rng)[0])))


def light_on_a_patch(digit, rng):
    patch = _written(digit, rng, paper=(30, 35, 50), ink=(245, 245, 245), side=170)[0]
    return ImageOps.expand(patch, int(rng.integers(20, 120)), PAPER)


def light_on_transparency(digit, rng):
    page = Image.new("RGBA", (SIDE, SIDE), "white")
    page.putalpha(_written(digit, rng, paper=(0, 0, 0), ink=(255, 255, 255))[0].convert("L"))
    return page


def screenshot(digit, rng):
    screen = Image.new("RGB", (520, 400), (236, 236, 236))
    screen.paste(_written(digit, rng, 150, (255, 255, 255), (0, 0, 0), 280)[0], (120, 60))
    draw = ImageDraw.Draw(screen)
    draw.rectangle([0, 0, 520, 28], (50, 60, 80))
    draw.text((10, 7), "Untitled - Paint", "white", font_size=13)
    draw.rectangle([119, 59, 400, 340], outline="grey")
    for left, word in (150, "Clear"), (290, "Save"):
        draw.rectangle([left, 356, left + 80, 382], (220, 220, 220), "grey")
        draw.text((left + 24, 362), word, "black", font_size=13)
    return screen


def moire(digit, rng):
    y, x = np.mgrid[:SIDE, :SIDE]
    waves = np.sin(x * rng.uniform(0.3, 1.4) + y * rng.uniform(0, 0.5) + 3 * np.sin(y / 50))
    return photograph(
        np.asarray(_written(digit, rng)[0]) * (0.85 + 0.12 * waves[..., None]), 3, rng
    )


def streaked(digit, rng):
    page, draw, _ = _written(digit, rng, ink=BLACK)
    for x in rng.uniform(0, SIDE, 3):
        draw.line([x, 0, x, SIDE], (int(rng.integers(60, 190)),) * 3, int(rng.integers(1, 3)))
    return page


def slashed_zero(digit, rng):
    page, draw, (left, top, right, bottom) = _written(digit, rng)
    draw.line([left, bottom + 6, right, top - 6], NAVY, int(rng.integers(6, 12)))
    return page


def tightly_cropped(digit, rng):
    page, _, box = _written(digit, rng, rng.uniform(40, 120), ink=BLACK)
    return page.crop(tuple(np.rint(np.add(box, [2, 2, -2, -2])).astype(int).tolist()))


def faxed(digit, rng):
    page = _written(digit, rng, ink=BLACK)[0].resize((SIDE, 115)).convert("L")
    saved = io.BytesIO()
    page.point(lambda v: 255 * (v > 128), "1").save(saved, "TIFF", dpi=(204, 98))
    return Image.open(saved)


def with_a_minus(digit, rng):
    page, draw, (left, _, _, _) = _written(digit, rng)
    right = left - rng.uniform(6, 22)
    draw.line([right - rng.uniform(28, 45), MIDDLE, right, MIDDLE], NAVY, 9)
    return page


def with_a_point(digit, rng):
    page, draw, (left, _, _, bottom) = _written(digit, rng)
    draw.circle((left - rng.uniform(14, 30), bottom - 6), rng.uniform(5, 8), NAVY)
    return page


def after_a_one_at_the_edge(digit, rng):
    page, draw, (left, top, _, bottom) = _written(digit, rng)
    x = left - rng.uniform(20, 45)
    draw.line([x + rng.uniform(0, 10), top, x, bottom], NAVY, 11)
    return page.crop((round(x) - 3, 30, SIDE, SIDE - 30))


def scattered(digit, rng):
    page = Image.new("RGB", (900, 1200), PAPER)
    for place in rng.permutation(48)[: int(rng.integers(3, 40))]:
        x, y = place % 6 * 140 + rng.uniform(70, 130), place // 6 * 140 + rng.uniform(70, 130)
        paste(page, NAVY, mark_of(digit, rng.uniform(35, 55)), x, y)
    return page


def crossed_out(digit, rng):
    page, draw, (left, _, right, _) = _written(digit, rng)
    for y in [[0], [-12, 12], [-20, 0, 20]][rng.integers(3)]:
        draw.line([left - 25, MIDDLE + y + 8, right + 25, MIDDLE + y - 8], NAVY, _pen(rng))
    return page


def scrap_of_grid(digit, rng):
    page = Image.new("L", (60, 60))
    x, top = rng.choice([rng.uniform(3, 12), rng.uniform(48, 57)]), rng.uniform(0, 20)
    ImageDraw.Draw(page).line([x, top, x, top + rng.uniform(28, 45)], 255, int(rng.integers(2, 5)))
    return page.filter(ImageFilter.GaussianBlur(0.5))


READABLE = (
    *(circled, underlined, touching_its_box, tiny, tilted, broken, faint, crossed_seven, coloured),
    *(red_on_green, highlighted, light_on_a_patch, light_on_transparency, screenshot, moire),
    *(streaked, slashed_zero, tightly_cropped, faxed),
)
NO_SINGLE_DIGIT = (
    with_a_minus,
    with_a_point,
    after_a_one_at_the_edge,
    scattered,
    crossed_out,
    scrap_of_grid,
)
_ONLY = {crossed_seven: 7, slashed_zero: 0}


def examples(trait, digits: list[Digit], labels: list[int], count: int, rng: Rng):
    """(image, label) for the first `count` digits that can have the trait."""
    fitting = [n for n, label in enumerate(labels) if _ONLY.get(trait, label) == label][:count]
    return [(trait(digits[n], rng), labels[n]) for n in fitting]
