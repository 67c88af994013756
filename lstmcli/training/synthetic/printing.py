"""Text as a printer sets it down."""

import functools
import re
import unicodedata
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lstmcli.notation import RAISED_DIGITS
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick, smooth_noise
from lstmcli.training.synthetic.glyphs import Glyphs, has_character, load_font
from lstmcli.training.synthetic.writing import Writing

_FONTS_TRIED = 20


class _Type(NamedTuple):
    """One character of a font. Its corner is measured from the pen's place on the baseline."""

    picture: Image.Image
    left: float
    top: float
    advance: float


@functools.cache
def _type(path: str | None, character: str) -> _Type:
    font = load_font(path)
    left, top, right, bottom = font.getbbox(character, anchor="ls")
    picture = Image.new("L", (int(right - left) + 1, int(bottom - top) + 1))
    ImageDraw.Draw(picture).text((-left, -top), character, 255, font, anchor="ls")
    return _Type(picture, left, top, font.getlength(character))


def _raised(digit: _Type, size: float, rise: float) -> _Type:
    picture = digit.picture.resize([max(1, round(side * size)) for side in digit.picture.size])
    return _Type(picture, digit.left * size, digit.top * size - rise, digit.advance * size)


def _raised_point(rng: Rng, point: _Type, unit: float) -> _Type:
    """Old tables have it bolder and higher than most fonts do."""
    size = log_uniform(rng, 0.9, 1.6)
    larger = _raised(point, size, 0)
    top = -unit * rng.uniform(0.42, 0.78) - larger.picture.height / 2
    left = unit * rng.uniform(0.02, 0.12)
    return _Type(larger.picture, left, top, larger.picture.width + 2 * left)


def font_for(rng: Rng, families: list[list[str]], text: str) -> str | None:
    """One that has every character, or else None for Pillow's own."""
    needed = set(text) - set(RAISED_DIGITS)
    for _ in range(_FONTS_TRIED * bool(families)):
        path = pick(rng, pick(rng, families))
        is_rare = re.search("Italic|Oblique|Slanted", load_font(path).getname()[1] or "")
        if (not is_rare or chance(rng, 0.3)) and all(has_character(path, c) for c in needed):
            return path
    return None


def printable(text: str, path: str | None) -> str:
    """Without what the font lacks."""
    kept = (c for c in text if c in RAISED_DIGITS or has_character(path, c))
    return " ".join("".join(kept).split()) or "0"


def _worn(rng: Rng, picture: Image.Image) -> Image.Image:
    """As metal type prints on rough paper: its stems swell, and its hairlines fade or break."""
    soft = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.9, 2))), np.float32)
    soft /= max(float(np.quantile(soft, 0.97)), 1)
    roughness = smooth_noise(rng, (picture.height, picture.width), rng.uniform(3, 9))
    cut = rng.uniform(0.2, 0.52) + roughness * rng.uniform(0.02, 0.11)
    ink = ((soft - cut.clip(0.1)) / rng.uniform(0.15, 0.5)).clip(0, 1)
    return Image.fromarray((ink * 255).astype(np.uint8))


def set_in(rng: Rng, path: str | None, text: str, is_worn: bool = False) -> Writing:
    unit = -_type(path, "H" if has_character(path, "H") else "8").top
    if "fi" in text and has_character(path, "ﬁ") and chance(rng, 0.5):
        text = text.replace("fi", "ﬁ")
    tracking = unit * pick(rng, [0, 0, 0, 0, rng.uniform(-0.06, 0.03), rng.uniform(0, 0.14)])
    space, wobble = rng.uniform(1, 1.6), unit * pick(rng, [0, 0, 0, 0.02])
    size, rise = rng.uniform(0.55, 0.72), unit * rng.uniform(0.38, 0.6)
    has_raised_digits = chance(rng, 0.5)
    x, placed = 0.0, []
    for character in text:
        if character in RAISED_DIGITS and not (
            has_raised_digits and has_character(path, character)
        ):
            piece = _raised(_type(path, str(unicodedata.digit(character))), size, rise)
        elif character == "·" and chance(rng, 0.7):
            piece = _raised_point(rng, _type(path, "."), unit)
        else:
            piece = _type(path, character)
        if character != " ":
            top = piece.top + (rng.normal(0, wobble) if wobble else 0)
            placed.append((piece.picture, round(x + piece.left), round(top)))
        x += piece.advance * (space if character == " " else 1) + tracking
    left, top = min(x for _, x, _ in placed) - 1, min(y for _, _, y in placed) - 1
    right = max(x + piece.width for piece, x, _ in placed)
    bottom = max(y + piece.height for piece, _, y in placed)
    picture = Image.new("L", (right - left + 1, bottom - top + 1))
    for piece_picture, piece_left, piece_top in placed:
        picture.paste(255, (piece_left - left, piece_top - top), piece_picture)
    if is_worn:
        picture = _worn(rng, picture)
    elif chance(rng, 0.15):  # ink that has spread, or a weak copy
        gain, cut = (3, 0) if chance(rng, 0.7) else (1.5, 50)
        picture = picture.filter(ImageFilter.BoxBlur(1)).point(lambda level: (level - cut) * gain)
    box = picture.getbbox() or (0, 0, 1, 1)
    width = (box[2] - box[0]) / unit * log_uniform(rng, 0.8, 1.2)
    place = (0, 1 + (top + box[1]) / unit, width, 1 + (top + box[3]) / unit)
    return Writing([], picture.crop(box), place)


def printed(rng: Rng, glyphs: Glyphs, text: str) -> Writing:
    path = font_for(rng, glyphs.font_families, text)
    return set_in(rng, path, printable(text, path))
