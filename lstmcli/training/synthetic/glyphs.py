"""The shapes that generated writing is made of: real digits and lines, fonts and words."""

import functools
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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
    *(
        "D050000L",
        "StandardSymbols",
        "Math",
        "DSEG14",
        "SEGG",
        "Weather",
        "-ex.",
        "femkeklaver",
        "Z003",
        "Chorus",
    ),
    *("OCRBE", "OCRBF", "OCRBX", "Hairline", "Thin", "ExtraLight", "Initials", "_I.", "_K."),
    "SC",  # small capitals, which would teach that a capital is a small letter
)
_SCRIPT_FAMILIES = (
    *("bwht", "breip", "ecolier-court", "fifthhorseman", "humor-sans", "rufscript", "tomsontalks"),
    *("kristi", "dancingscript", "kaushanscript", "sjfonts", "seto", "kiloji"),
)
_OLD_FACES = ("OldStandard", "cmunrm", "cmunbx.", "GFSDidot", "Century", "C059")
_OTHER_SCRIPTS = ("droid", "lohit-devanagari", "harmattan", "dejavu", "liberation")
_TRACED = string.ascii_letters + string.digits + "$€£¥%()"


class Glyph(NamedTuple):
    """Its left edge is at x = 0. A digit's top is at y = 0 and its foot at y = 1."""

    strokes: list[Stroke]
    picture: NDArray[np.uint8] | None = None  # as its writer's own pen left it


class RealLine(NamedTuple):
    """A number or a word as someone wrote it. Its writing is 1 high, with its corner at 0, 0."""

    picture: Image.Image  # light ink on black, with some of what lay around it
    picture_box: tuple[float, float, float, float]
    width: float
    label: str

    @property
    def own_picture(self) -> NDArray[np.uint8]:
        """Cut to the writing."""
        left, top, _, bottom = self.picture_box
        edges = np.array([-left, -top, self.width - left, 1 - top])
        return np.asarray(
            self.picture.crop((edges * self.picture.height / (bottom - top)).tolist())
        )


Alphabet = dict[str, list[Glyph]]


@dataclass
class Glyphs:
    """With nothing in it, writing comes from our own pen paths and Pillow's own font."""

    digit_sets: dict[str, Alphabet] = field(default_factory=dict)
    pen_digits: Alphabet = field(default_factory=dict)  # recorded from a pen's own path
    real_lines: dict[str, list[RealLine]] = field(default_factory=dict)
    letter_sets: list[Alphabet] = field(default_factory=list)  # traced from `script_fonts`
    script_fonts: list[str] = field(default_factory=list)  # that look like handwriting
    font_families: list[list[str]] = field(default_factory=list)
    old_faces: list[str] = field(default_factory=list)  # with the hairlines of old books
    foreign_fonts: list[str] = field(default_factory=list)  # with scripts other than Latin
    word_lists: list[list[str]] = field(default_factory=list)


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


def _mask(path: str | None, character: str) -> bytes:
    return bytes(load_font(path).getmask(character))


@functools.cache
def _missing(path: str | None) -> bytes:
    """What the font draws for a character that it lacks."""
    return _mask(path, "\U0010ffff")


@functools.cache
def has_character(path: str | None, character: str) -> bool:
    if "DSEG" in (path or ""):  # seven segments make a poor letter
        return character in "0123456789.:- "
    own = _mask(path, character)
    return character == " " or (any(own) and own != _missing(path))


def _trace_letters(path: str) -> Alphabet:
    font, side, foot = load_font(path), 3 * FONT_SIZE, 1.8 * FONT_SIZE
    height = -font.getbbox("H", anchor="ls")[1]
    is_all_capitals = -font.getbbox("n", anchor="ls")[1] > 0.8 * height
    letters = [
        c for c in _TRACED if has_character(path, c) and not (is_all_capitals and c.islower())
    ]
    masks = []
    for letter in letters:
        picture = Image.new("L", (side, side))
        ImageDraw.Draw(picture).text((side / 4, foot), letter, 255, font, anchor="ls")
        masks.append(np.asarray(picture) > 60)
    alphabet: Alphabet = {}
    for letter, skeleton in zip(letters, thin(np.stack(masks)), strict=True):
        if strokes := trace_strokes(skeleton):
            corner = [np.vstack(strokes)[:, 0].min(), foot - height]
            on_the_line = [(stroke - corner) / height for stroke in strokes]
            alphabet[letter] = [Glyph(on_the_line if letter.isalpha() else normalised(strokes))]
    return alphabet


def with_fonts(glyphs: Glyphs, folder: Path, hands: Iterable[Path] = ()) -> Glyphs:
    """A family is a folder of fonts, so that one with many weights is used no more often. `hands`
    are further fonts that look like handwriting."""
    families: dict[str, list[str]] = {}
    for path in sorted(folder.rglob("*.[ot]tf")):
        if not any(name in path.name for name in _UNFIT_FONTS):
            families.setdefault(path.parent.name, []).append(str(path))
    scripts = [path for name in _SCRIPT_FAMILIES for path in families.pop(name, [])[:6]]
    scripts += map(str, hands)
    return replace(
        glyphs,
        letter_sets=[_trace_letters(path) for path in scripts],
        script_fonts=scripts,
        # Most print is in the large families of text fonts.
        font_families=[x for x in families.values() for _ in range(min(5, 1 + len(x) // 3))],
        old_faces=[p for x in families.values() for p in x if any(n in p for n in _OLD_FACES)],
        foreign_fonts=[families[name][0] for name in _OTHER_SCRIPTS if name in families],
    )
