"""Typefaces and hands that set a line of text in microseconds, from glyphs that are drawn once."""

import functools
import re
import string
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from PIL.ImageFont import Layout

from lstmcli.training.synthetic import pens
from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs, load_font
from lstmcli.training.synthetic.hands import Hand

Coverage = NDArray[np.uint8]  # (height, width): how much ink each pixel has, of 255

IDEOGRAPHS = "一二三四五六"  # stand for any script of square characters, and are drawn at random
_PRINTED = string.digits + string.ascii_letters + ".,·-\N{EN DASH}—+±$£%()/:*<°"
_WRITTEN = 4 * string.digits + string.ascii_letters + ".,-+/"
_HEIGHT = 24  # of a digit in an atlas, whose squares are twice that
_INDENT = 0.3  # digit heights from a square's left side to its glyph
_STYLED = re.compile("bold|black|heavy|italic|oblique", re.IGNORECASE)


class Atlas(NamedTuple):
    characters: str
    picture: Image.Image  # a square for each character, one under the other
    advances: list[float]  # in digit heights


def _written_glyph(hand: Hand, character: str, slant: float, pen: float) -> tuple[Coverage, float]:
    writing = hand.write(character)
    left, _, right, _ = writing.box()
    corner = np.array([_INDENT - left + slant / 2, 0.5]) * _HEIGHT
    place = pens.Placement(pens.leaning(slant, 0) * _HEIGHT, corner)
    ink = pens.cover(writing, place, (2 * _HEIGHT, 2 * _HEIGHT), pen * _HEIGHT)
    return (ink * 255).astype(np.uint8), right - left


def _font_atlas(path: str | None, ideographs: list[Coverage]) -> Atlas:
    font = load_font(path)
    height = max(font.size / 3, -font.getbbox("8", anchor="ls")[1])
    font = font.font_variant(size=font.size * _HEIGHT / height, layout_engine=Layout.BASIC)
    squares = []
    for character in _PRINTED:
        square = Image.new("L", (2 * _HEIGHT, 2 * _HEIGHT))
        foot = _INDENT * _HEIGHT, 1.5 * _HEIGHT
        ImageDraw.Draw(square).text(foot, character, 255, font, anchor="ls")
        squares.append(np.asarray(square))
    advances = [font.getlength(character) / _HEIGHT for character in _PRINTED]
    picture = Image.fromarray(np.vstack(squares + ideographs))
    return Atlas(_PRINTED + IDEOGRAPHS, picture, advances + [1.3] * len(IDEOGRAPHS))


class Face:
    """An atlas at one size. A line is twice as high as its digits, which stand in its middle."""

    def __init__(self, rng: Rng, atlas: Atlas, height: float, strength: float) -> None:
        self._rng, self._atlas, self._strength = rng, atlas, strength
        rows, columns = max(4, round(2 * height)), max(4, round(2 * height * rng.normal(1, 0.09)))
        self.height, self._unit = rows / 2, columns / 2
        self._tracking = pick(rng, [0, 0, 0, -0.03, 0.04, 0.1]) * self._unit
        self.space = rng.uniform(0.33, 0.5) * self._unit
        size = columns, rows * len(atlas.characters)
        ink = np.asarray(atlas.picture.resize(size, Image.Resampling.BOX)) * np.float32(strength)
        self._squares = ink.clip(0, 255).astype(np.uint8).reshape(-1, rows, columns)
        self._places: dict[str, list[int]] = {}
        for place, character in enumerate(atlas.characters):
            self._places.setdefault(character, []).append(place)
        self._lines: dict[str, Coverage] = {}

    def resized(self, factor: float) -> "Face":
        return Face(self._rng, self._atlas, self.height * factor, self._strength)

    def set(self, text: str, is_bold: bool = False) -> Coverage:
        """Cut to its ink at both ends. A character that the atlas lacks is a space."""
        if text not in self._lines:
            self._lines[text] = self._compose(text)
        line = self._lines[text]
        if is_bold:
            line = line.copy()
            line[:, 1:] = np.maximum(line[:, 1:], line[:, :-1])
        return line

    def _compose(self, text: str) -> Coverage:
        _, rows, columns = self._squares.shape
        line = np.zeros((rows, (len(text) + 1) * columns), np.uint8)
        x, variant = 0.0, int(self._rng.random() * 12)
        for index, character in enumerate(text):
            if places := self._places.get(character):
                place = places[(variant + index) % len(places)]
                window = line[:, round(x) : round(x) + columns]
                np.maximum(window, self._squares[place][:, : window.shape[1]], out=window)
                x += self._atlas.advances[place] * self._unit + self._tracking
            else:
                x += self.space
        inked = np.flatnonzero(line.any(axis=0))
        return line[:, inked[0] : inked[-1] + 1] if len(inked) else line[:, :1]


class Faces:
    """All the installed fonts, and a crowd of writers."""

    def __init__(self, glyphs: Glyphs, hands: int = 160) -> None:
        self._glyphs, self._hands = glyphs, hands
        self._font = functools.cache(self._draw_font)
        self._hand = functools.cache(self._draw_hand)

    def _draw_font(self, path: str | None) -> Atlas:
        hand = Hand(np.random.default_rng(len(path or "")), Glyphs(), straightness=1)
        return _font_atlas(path, [_written_glyph(hand, "□", 0, 0.08)[0] for _ in IDEOGRAPHS])

    def _draw_hand(self, number: int) -> Atlas:
        rng = np.random.default_rng(number)
        hand = Hand(rng, self._glyphs, own_pen=chance(rng, 0.3))
        slant, pen = pick(rng, [0, 0.1, 0.2, 0.45]) + rng.normal(0, 0.08), rng.uniform(0.045, 0.13)
        digit_gap, letter_gap = rng.uniform(0, 0.35), rng.uniform(-0.15, 0.12)
        drawn = [_written_glyph(hand, character, slant, pen) for character in _WRITTEN]
        advances = [
            min(1.5, max(0.25, width + (letter_gap if character.isalpha() else digit_gap)))
            for character, (_, width) in zip(_WRITTEN, drawn, strict=True)
        ]
        return Atlas(_WRITTEN, Image.fromarray(np.vstack([ink for ink, _ in drawn])), advances)

    def printed(self, rng: Rng, height: float) -> Face:
        # Most tables are set in text fonts, whose families are the larger.
        family = max((pick(rng, self._glyphs.font_families or [[""]]) for _ in range(2)), key=len)
        plain = [path for path in family if not _STYLED.search(path)]
        path = pick(rng, plain if plain and chance(rng, 0.8) else family)
        return Face(rng, self._font(path or None), height, rng.uniform(0.85, pick(rng, [1.4, 2.2])))

    def written(self, rng: Rng, height: float) -> Face:
        return Face(rng, self._hand(int(rng.integers(self._hands))), height, rng.uniform(0.45, 1.7))
