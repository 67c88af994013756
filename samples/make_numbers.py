"""Write the sample numbers: `python samples/make_numbers.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.training.synthetic import camera, letterforms, pen_paths, pens
from lstmcli.training.synthetic.glyphs import Glyph, Glyphs, normalised
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.papers import Sheet

SIZE = 48  # a digit's height, in pixels
BLUE, BLACK, RED = (0.85, 0.8, 0.4), (0.88, 0.88, 0.86), (0.25, 0.85, 0.8)  # the light they take

# name: text, ink, what is printed on the paper
SAMPLES = {
    "21.5.jpg": ("21.5", RED, "ruled"),
    "date.jpg": ("14/03/26", BLUE, "ruled"),
    "minus.jpg": ("-0.75", BLACK, "box"),
    "postcode.jpg": ("04109", BLUE, "comb"),
    "reference.jpg": ("2048-7315-96", BLACK, ""),
}


class SchoolHand(Hand):
    """Writes every digit in its commonest form, and a 1 with a flag and a foot."""

    def _digit(self, digit: str, is_alone: bool) -> Glyph:
        path = letterforms.DIGIT_PATHS[int(digit)][4 if digit == "1" else 0]
        return Glyph(normalised(pen_paths.write(path, self.rng, 0.4)))


def sample(
    text: str, ink: tuple[float, ...], printed: str, rng: np.random.Generator
) -> Image.Image:
    hand = SchoolHand(rng, Glyphs(), has_room=True)
    hand.width, hand.gap, hand.unevenness = 0.9, 0.24, 0.5
    hand.joins = hand.hooks = hand.one_lean = hand.drift = 0
    hand.small_size = hand.decimals_size = hand.tail = hand.head = 1
    hand.slash_step = 0
    writing = hand.write(text, 1.2 if printed == "comb" else None)
    place = pens.Placement(pens.leaning(0.08, 0) * SIZE, np.array([0.9, 0.7]) * SIZE)
    shape = (round(2.4 * SIZE), round((writing.box()[2] + 1.8) * SIZE))
    points = place(writing.outline())
    sheet = Sheet(rng, shape, [*points.min(axis=0), *points.max(axis=0)], SIZE)
    lines = np.zeros(shape, np.float32)
    if printed == "ruled":
        lines = 0.35 * sheet.table(1.3, 0.9 * SIZE, 10**6)
    elif printed:
        lines = 0.7 * sheet.frame(1.5, [(x + 0.86) * SIZE for x in writing.divisions])
    covered = pens.cover(writing, place, shape, 3.2) * np.array(ink)[:, None, None]
    image = (1 - lines) * (1 - covered) * np.linspace(0.95, 0.82, shape[1])
    image = camera.blur(image, 0.6) * 255 + rng.normal(0, 2, shape)
    return Image.fromarray(image.clip(0, 255).astype(np.uint8).transpose(1, 2, 0))


if __name__ == "__main__":
    folder = Path(__file__).with_name("numbers")
    for seed, (name, how) in enumerate(SAMPLES.items()):
        sample(*how, np.random.default_rng(seed)).save(folder / name, quality=85)
    rows = ["path,label", *(f"{name},{text}" for name, (text, _, _) in SAMPLES.items())]
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
