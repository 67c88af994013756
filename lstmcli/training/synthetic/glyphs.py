"""The shapes that generated writing is made of: real digits, and the glyphs of fonts."""

import functools
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.skeletons import thin, trace_strokes

FONT_SIZE = 56
_TRACED_SIDE = 48  # a real digit is thinned at this size
_UNFIT_FONTS = (  # symbols, outlines, white on black, and strokes too fine to survive a photo
    *("D050000L", "StandardSymbols", "Math", "DSEG14", "SEGG", "Weather"),
    *("OCRBE", "OCRBF", "OCRBX", "Hairline", "Thin", "ExtraLight"),
)
_SCRIPT_FONTS = (
    *("bwht", "comic-neue", "breip", "ecolier-court", "fifthhorseman", "humor-sans", "rufscript"),
    *("tomsontalks", "kristi", "dancingscript", "kaushanscript"),
)


class Glyph(NamedTuple):
    """Its left edge is at x = 0. A digit's top is at y = 0 and its foot at y = 1."""

    strokes: list[Stroke]
    picture: NDArray[np.uint8] | None = None  # as its writer's own pen left it


Alphabet = dict[str, list[Glyph]]


@dataclass
class Glyphs:
    """With nothing in it, writing comes from our own pen paths and Pillow's own font."""

    digit_sets: dict[str, Alphabet] = field(default_factory=dict)
    letter_sets: list[Alphabet] = field(default_factory=list)  # traced from script fonts
    font_families: list[list[str]] = field(default_factory=list)


def normalised(strokes: list[Stroke]) -> list[Stroke]:
    points = np.vstack(strokes)
    size = np.ptp(points, axis=0)
    return [(stroke - points.min(axis=0)) / max(size[1], 0.5 * size[0], 1e-6) for stroke in strokes]


def trace_digits(pictures: Sequence[Image.Image], labels: Iterable[int]) -> Alphabet:
    """`pictures` are light ink on black, cut to the ink."""
    masks = np.zeros((len(pictures), _TRACED_SIDE, _TRACED_SIDE), bool)
    for mask, picture in zip(masks, pictures, strict=True):
        size = [max(1, side * _TRACED_SIDE // max(picture.size)) for side in picture.size]
        ink = np.asarray(picture.resize((size[0], size[1]), Image.Resampling.BICUBIC))
        # A high cut keeps a thick digit's loops open, and a low one keeps a thin digit whole.
        mask[: size[1], : size[0]] = ink > np.interp((ink > 100).mean(), [0.2, 0.5], [60, 170])
    alphabet: Alphabet = {digit: [] for digit in string.digits}
    for skeleton, picture, label in zip(thin(masks), pictures, labels, strict=True):
        if strokes := trace_strokes(skeleton):
            alphabet[str(label)].append(Glyph(normalised(strokes), np.asarray(picture)))
    return alphabet


@functools.cache
def load_font(path: str | None) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(path, FONT_SIZE) if path else ImageFont.load_default(FONT_SIZE)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


def _trace_letters(path: str) -> Alphabet:
    font, side, foot = load_font(path), 2 * FONT_SIZE, 1.4 * FONT_SIZE
    height = -font.getbbox("H", anchor="ls")[1]
    masks = []
    for letter in string.ascii_letters:
        picture = Image.new("L", (side, side))
        ImageDraw.Draw(picture).text((side / 4, foot), letter, 255, font, anchor="ls")
        masks.append(np.asarray(picture) > 60)
    alphabet: Alphabet = {}
    for letter, skeleton in zip(string.ascii_letters, thin(np.stack(masks)), strict=True):
        if strokes := trace_strokes(skeleton):
            corner = [np.vstack(strokes)[:, 0].min(), foot - height]
            alphabet[letter] = [Glyph([(stroke - corner) / height for stroke in strokes])]
    return alphabet


def with_fonts(digit_sets: dict[str, Alphabet], folder: Path) -> Glyphs:
    """A family is a folder of fonts, so that one with many weights is used no more often."""
    families: dict[str, list[str]] = {}
    for path in sorted(folder.rglob("*.[ot]tf")):
        if not any(name in path.name for name in _UNFIT_FONTS):
            families.setdefault(path.parent.name, []).append(str(path))
    scripts = [path for name in _SCRIPT_FONTS for path in families.get(name, [])[:6]]
    # Most print is in the large families of text fonts.
    weighted = [paths for paths in families.values() for _ in range(min(4, 1 + len(paths) // 4))]
    return Glyphs(digit_sets, [_trace_letters(path) for path in scripts], weighted)
