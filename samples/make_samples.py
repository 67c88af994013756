"""Draw the sample images: `python samples/make_samples.py`. A name starts with its digit."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lstmcli.training.synthetic import letterforms, pen_paths

WIDTH, HEIGHT = 240, 300
SCALE = 3  # drawn this much larger, for smooth edges
WHITE, CREAM, GREY = (250, 250, 248), (243, 235, 214), (205, 203, 198)
BLACK, BLUE, RED, PENCIL = (25, 25, 30), (30, 50, 150), (190, 35, 40), (125, 125, 128)

# name: pen path, paper, ink, pen width, what is printed on the paper
SAMPLES = {
    "0-marker.png": (0, WHITE, BLACK, 16, ""),
    "1-european.jpg": (2, CREAM, BLUE, 4, ""),
    "2-ruled.jpg": (0, WHITE, BLUE, 4, "ruled"),
    "3-pencil.jpg": (0, GREY, PENCIL, 3, ""),
    "4-squared.jpg": (0, WHITE, RED, 4, "squared"),
    "5-shadow.jpg": (1, CREAM, BLACK, 5, "shadow"),
    "6-form-box.png": (0, WHITE, BLUE, 5, "box"),
    "7-ruled.jpg": (1, CREAM, BLACK, 5, "ruled"),
    "8-chalk.jpg": (0, (35, 70, 55), (235, 235, 225), 9, ""),
    "9-mouse.png": (0, (255, 255, 255), (0, 0, 0), 2, ""),
    "3-on-black.png": (1, (0, 0, 0), (255, 255, 255), 14, ""),
    "9-felt-tip.jpg": (1, WHITE, (20, 150, 120), 10, "squared"),
}


def sample(name: str, rng: np.random.Generator) -> Image.Image:
    variant, paper, ink, width, printed = SAMPLES[name]
    right, bottom = WIDTH * SCALE, HEIGHT * SCALE
    page = Image.new("RGB", (right, bottom), paper)
    draw = ImageDraw.Draw(page)
    if printed in ("ruled", "squared"):
        spacing = (44 if printed == "ruled" else 24) * SCALE
        for at in range(spacing // 2, bottom, spacing):
            draw.line([(0, at), (right, at + 12)], (150, 175, 210), SCALE)
            if printed == "squared":
                draw.line([(at, 0), (at - 15, bottom)], (150, 175, 210), SCALE)
    if printed == "box":
        draw.rectangle([70, 90, right - 70, bottom - 90], outline=BLACK, width=2 * SCALE)
    strokes = pen_paths.write(letterforms.DIGIT_PATHS[int(name[0])][variant], rng, wobble=0.6)
    mark = pen_paths.draw(strokes, 160 * SCALE, width * SCALE)
    page.paste(ink, ((right - mark.width) // 2, (bottom - mark.height) // 2), mark)
    page = page.reduce(SCALE)
    if name.endswith(".png"):
        return page
    y, x = np.mgrid[0 : 1 : HEIGHT * 1j, 0 : 1 : WIDTH * 1j]
    light = 0.97 - 0.12 * x
    if printed == "shadow":
        light *= 0.72 + 0.28 * np.tanh(9 * (1.1 - x - y))
    pixels = np.asarray(page.filter(ImageFilter.GaussianBlur(0.5))) * light[..., None]
    return Image.fromarray(
        (pixels + rng.normal(0, 2, (HEIGHT, WIDTH, 1))).clip(0, 255).astype("u1")
    )


if __name__ == "__main__":
    for seed, name in enumerate(SAMPLES):
        sample(name, np.random.default_rng(seed)).save(Path(__file__).with_name(name), quality=80)
