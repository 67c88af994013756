"""Made-up test images around real digits: a form's boxes, fractions, and hard ruled pages."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from lstmcli.training.synthetic import letterforms, pen_paths

Digit = NDArray[np.uint8]  # (28, 28), as MNIST has it
Rng = np.random.Generator
_PENS = ((20, 20, 25), (25, 40, 140), (60, 70, 160), (170, 35, 45), (95, 95, 100))


def mark_of(digit: Digit, height: float) -> Image.Image:
    image = Image.fromarray(digit)
    image = image.crop(image.getbbox())
    scale = height / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BICUBIC)


def paste(page: Image.Image, ink: tuple[int, ...], mark: Image.Image, x: float, y: float) -> None:
    page.paste(ink, (round(x - mark.width / 2), round(y - mark.height / 2)), mark)


def photograph(pixels: NDArray[np.floating], noise: float, rng: Rng) -> Image.Image:
    noisy = pixels + rng.normal(0, noise, (*pixels.shape[:2], 1))
    saved = io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(saved, "JPEG", quality=85)
    return Image.open(saved)


def form_box(digits: list[Digit], rng: Rng, scribbled: bool = False) -> Image.Image:
    """A box with no, one or two digits: up to 3 degrees askew, blurred, and cut out so carelessly
    that each side is lost one time in three."""
    height = int(rng.integers(60, 200))
    size = height * rng.uniform(0.5, 0.75)
    marks = [mark_of(digit, size * (0.8 if len(digits) > 1 else 1)) for digit in digits]
    gap = size * rng.uniform(-0.05, 0.25)
    written = sum(mark.width + gap for mark in marks) - gap
    width = round(max(height * rng.uniform(0.75, 1.1), written + 0.3 * height))
    pad = height // 3
    paper = tuple(int(rng.integers(225, 256)) - drop for drop in (0, 1, 5))
    page = Image.new("RGB", (width + 2 * pad, height + 2 * pad), paper)
    line = max(1, round(height * rng.uniform(0.01, 0.04)))
    box = (pad, pad, pad + width, pad + height)
    ImageDraw.Draw(page).rectangle(box, outline=(int(rng.integers(0, 130)),) * 3, width=line)

    ink = _PENS[rng.integers(len(_PENS))]
    x, y = np.array(page.size) / 2 + rng.uniform(-0.08, 0.08, 2) * height
    left = x - written / 2
    for mark in marks:
        paste(page, ink, mark, left + mark.width / 2, y)
        left += mark.width + gap
    if scribbled:
        zigzag = rng.uniform(0, 9, (int(rng.integers(8, 16)), 2))
        paste(page, ink, pen_paths.draw([zigzag], round(size), max(1.5, size * 0.05)), x, y)

    page = page.rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC, fillcolor=paper)
    page = page.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.5 + height / 150)))
    margins = np.where(rng.random(4) < 1 / 3, rng.uniform(-0.08, 0, 4), rng.uniform(0, 0.2, 4))
    page = page.crop(tuple(np.rint(box + margins * height * [-1, -1, 1, 1]).astype(int).tolist()))
    return photograph(np.asarray(page, np.float32), rng.uniform(0, 5), rng)


def mixed_fraction(digits: list[Digit], labels: list[int], rng: Rng) -> Image.Image:
    """A mark such as 2½, with its half slanted or stacked."""
    whole = digits[rng.integers(len(digits))]
    one, two = (digits[rng.choice(np.flatnonzero(np.equal(labels, n)))] for n in (1, 2))
    page, ink = Image.new("RGB", (220, 150), (244, 243, 238)), _PENS[rng.integers(len(_PENS))]
    paste(page, ink, mark_of(whole, 80), 60, 75)
    x, size, slant = rng.uniform(130, 150), rng.uniform(32, 48), rng.choice([0, 20])
    paste(page, ink, mark_of(one, size), x - slant, 47)
    paste(page, ink, mark_of(two, size), x + slant, 103)
    bar = [x - 22, 75 + 1.7 * slant, x + 22, 73 - 1.7 * slant]
    ImageDraw.Draw(page).line(bar, ink, int(rng.integers(3, 7)))
    return photograph(np.asarray(page, np.float32), 2, rng)


def ruled_page(digit: int, rng: Rng) -> Image.Image:
    """A thin, often faint digit on bent lines or a dense grid, with its foot on a line."""
    width, height = 720, 960
    y, x = np.mgrid[:height, :width].astype(np.float32)
    tilt, bend, taper = rng.normal(0, 0.025), rng.normal(0, 5e-5), rng.normal(0, 6e-5)
    dx, dy = x - width / 2, y - height / 2
    down = dy + tilt * dx + bend * dx**2 + taper * dx * dy
    across = dx - tilt * dy + taper * dx * dy
    size = int(rng.integers(200, 700))
    spacing, is_squared = rng.uniform(22, 90), rng.random() < 0.65
    strength, half_width = rng.uniform(0.15, 0.4), rng.uniform(1, 2)

    def lines(position: NDArray[np.floating], apart: float) -> NDArray[np.floating]:
        distance = np.abs((position + apart / 2) % apart - apart / 2)
        return np.exp(-((distance / half_width) ** 2))

    ruling = np.zeros_like(x)
    for position in [down - size / 2, across][: 1 + is_squared]:
        heavy = lines(position, 4 * spacing) * (0.5 if is_squared else 0)
        ruling = np.maximum(ruling, strength * (lines(position, spacing) + heavy))
    light = 1 - ruling[..., None] * np.array([1, 0.95, rng.uniform(0.5, 1)], np.float32)
    if rng.random() < 0.4:
        margin = lines(across + rng.uniform(0.3, 0.45) * width, 1e4)
        light *= 1 - margin[..., None] * np.array([0.1, 0.6, 0.55], np.float32)

    strokes = pen_paths.write(rng.choice(letterforms.DIGIT_PATHS[digit]), rng, 0.6)
    layer = Image.new("L", (width, height))
    paste(layer, (255,), pen_paths.draw(strokes, size, rng.uniform(2.5, 6)), width / 2, height / 2)
    cover = np.asarray(layer.filter(ImageFilter.GaussianBlur(0.9)), np.float32)[..., None] / 255
    absorbed = 1 - np.array(_PENS[rng.integers(len(_PENS))], np.float32) / 255
    light *= 1 - cover * absorbed * rng.uniform(0.6, 1)
    shadow = np.tanh((rng.normal() * dx + rng.normal() * dy + rng.normal(0, 200)) / 80)
    shade = rng.uniform(150, 230) * (1 - rng.uniform(0, 0.25) * (1 + shadow))
    return photograph(light * shade[..., None], 3, rng)
