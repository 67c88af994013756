"""Text as a hand sets it down, in units of a digit's height."""

import math
from itertools import pairwise

import numpy as np

from lstmcli.network.model import DIGITS
from lstmcli.notation import RAISED_DIGITS
from lstmcli.training.synthetic import letterforms, pen_paths
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick, pick_weighted
from lstmcli.training.synthetic.glyphs import Glyph, Glyphs, normalised
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import Writing, line, paste

# Between two digits, in their heights: a gap that is a space, and one that is among narrow gaps.
_WIDE_GAP, _WIDER_THAN_THE_REST = 1.05, 0.72


class Hand:
    """One writer's habits, drawn at random."""

    def __init__(
        self,
        rng: Rng,
        glyphs: Glyphs,
        own_pen: bool = False,
        straightness: float = 0.05,
        has_room: bool = False,
    ) -> None:
        """With `own_pen`, real digits keep their writer's pen, where there are any. A hand that
        `has_room`, as on a screen, keeps its dots and commas clear of the digits."""
        self.has_room = has_room
        self.rng, self.sets = rng, list(glyphs.digit_sets.values())
        self.own_pen = own_pen and bool(self.sets)
        sizes = {index: len(digits["0"]) ** 0.35 for index, digits in enumerate(self.sets)}
        self.digits = self.sets[pick_weighted(rng, sizes)] if sizes else None
        self.letters = pick(rng, glyphs.letter_sets) if glyphs.letter_sets else {}
        if not self.own_pen and (kind := rng.random()) < 0.42:
            other = glyphs.pen_digits if kind < 0.26 else self.letters
            self.digits = other if all(digit in other for digit in DIGITS) else self.digits
        self.path_share = 0 if self.own_pen else pick(rng, [0, 0, 0.15, 0.3, 0.6, 1])
        self.width = log_uniform(rng, 0.68, 1.38)
        self.gap = pick(
            rng, [-0.01, 0.04, 0.09, 0.15, 0.15, 0.22, 0.3, 0.35, log_uniform(rng, 0.3, 0.9)]
        )
        self.unevenness = rng.uniform(0.3, 1.3)
        self.small_size = rng.uniform(0.42, 0.9) if chance(rng, 0.33) else 1
        self.small = pick(rng, ["0", "0", "0", "01", "1", "012"])
        self.tail = log_uniform(rng, 1.1, 2.3) if chance(rng, 0.24) else 1
        self.tailed = pick(rng, ["34579", "79", "479", "579"])
        self.head = rng.uniform(1.1, 1.5) if chance(rng, 0.15) else 1  # of 6 and 8
        self.one_height = rng.uniform(1.05, 1.3) if chance(rng, 0.15) else 1
        self.drift = (
            rng.normal(-0.025, 0.05) if chance(rng, 0.3) else 0
        )  # in size, at each character
        self.decimals_size = rng.uniform(0.55, 0.9) if chance(rng, 0.15) else 1
        self.has_bold_commas = chance(rng, 0.1)  # large, and set apart like a digit
        self.slash_step = rng.uniform(0.1, 0.5) if chance(rng, 0.15) else 0  # down, after a slash
        self.one_lean = rng.uniform(0, 0.3) if chance(rng, 0.15) else 0  # beyond the other digits'
        self.joins = rng.uniform(0.3, 1) if chance(rng, 0.25) else 0
        self.hooks = rng.uniform(0.2, 0.7) if chance(rng, 0.3) else 0
        # Some hands, and most mice, make strokes as straight as a ruled line.
        self.is_ruler_straight = not self.own_pen and chance(rng, straightness)
        if self.is_ruler_straight:
            self.path_share, self.hooks = 1, 0
        self.plain_one_share = 0.0  # of its 1s that are one stroke, whatever its other digits are
        self.habits: dict[str, str] = {}  # the pen path that it last took for each character

    def _from_path(self, character: str, paths: list[str]) -> list[Stroke]:
        if character not in self.habits or chance(self.rng, 0.25):
            self.habits[character] = pick(self.rng, paths)
        wobble = (
            self.rng.uniform(0, 0.6) ** 2 if self.is_ruler_straight else self.rng.uniform(0.3, 1.25)
        )
        in_haste = not self.is_ruler_straight and chance(self.rng, 0.4)
        return normalised(pen_paths.write(self.habits[character], self.rng, wobble, in_haste))

    def _digit(self, digit: str, is_alone: bool) -> Glyph:
        rng = self.rng
        if digit == "1" and self.plain_one_share and chance(rng, self.plain_one_share):
            return Glyph([line(rng, (rng.normal(0, 0.03), 0), (0, 1), 0.008)])
        if self.digits is None or chance(rng, self.path_share):
            hasty = [] if is_alone else letterforms.HASTY_PATHS.get(int(digit), [])
            paths = letterforms.DIGIT_PATHS[int(digit)] + 2 * hasty
            plainness = (0.4 if digit == "1" else 0.1) + 0.25 * self.is_ruler_straight
            is_plain = chance(rng, plainness)  # the first path is the commonest
            return Glyph(self._from_path(digit, paths[:1] if is_plain else paths))
        glyph = pick(rng, (pick(rng, self.sets) if chance(rng, 0.15) else self.digits)[digit])
        return glyph if self.own_pen else Glyph(glyph.strokes)

    def _separator(self, mark: str) -> list[Stroke]:
        rng = self.rng
        if mark == ":":
            heights = rng.uniform(0.22, 0.45), rng.uniform(0.68, 0.95)
            dots = [pick(rng, self._separator(".")) for _ in heights]
            lean = rng.uniform(0, 0.08)
            return [
                (dot - dot[0]).clip(-0.1, 0.1) + np.array([lean * (y < 0.5), y])
                for dot, y in zip(dots, heights, strict=True)
            ]
        if mark == ".":
            y = rng.uniform(0.2, 0.8) if chance(rng, 0.28) else rng.uniform(0.8, 1.05)
            if chance(rng, 0.25) and not self.has_room:  # a dab of a moving pen
                angle, length = rng.uniform(-1.2, 1.2), rng.uniform(0.07, 0.25)
                return [line(rng, (0, y), (length * np.cos(angle), y + length * np.sin(angle)), 0)]
            turn = np.linspace(0, 7, 6) + rng.uniform(0, 6)
            # One too small to see would teach that a gap means a dot.
            radii = rng.uniform(0.022, 0.06, 2)
            return [np.stack([np.cos(turn) + 1, np.sin(turn)], 1) * radii + [0, y]]
        if mark == ",":
            top, length = rng.uniform(0.62, 0.98), log_uniform(rng, 0.17, 0.7)
            if self.has_bold_commas:
                top, length = rng.uniform(0.5, 0.85), rng.uniform(0.45, 0.85)
            if chance(rng, 0.25):  # with a head, like a small 9 or 7
                curl = pen_paths.write(pick(rng, letterforms.COMMA_PATHS), rng)
                return [each * (length + 0.1) + [0, top - 0.1] for each in normalised(curl)]
            return [line(rng, (length * rng.uniform(0, 0.6), top), (0, top + length), 0.12)]
        if mark == "-":
            y, length = (
                rng.uniform(0.35, 0.72),
                log_uniform(rng, 0.12 if self.has_room else 0.18, 0.8),
            )
            return [line(rng, (0, y), (length, y + length * rng.normal(-0.04, 0.1)), 0.04)]
        top, bottom = rng.uniform(-0.5, -0.02), rng.uniform(1.08, 1.55)
        is_upright = bottom - top > 1.55 and chance(rng, 0.4)
        across = rng.uniform(0, 0.2) if is_upright else rng.uniform(0.2, 0.8)
        return [line(rng, (across, top), (0, bottom), 0.025)]

    def _other(self, character: str) -> list[Stroke]:
        rng, paths = self.rng, letterforms.OTHER_PATHS
        if character in self.letters and (character not in paths or chance(rng, 0.6)):
            strokes = self.letters[character][0].strokes
            if character not in letterforms.SIGN_PATHS:
                return strokes
            if chance(rng, 0.5):
                _, top, height = letterforms.SIGN_PATHS[character]
                return [stroke * height + [0, top] for stroke in strokes]
        if character in letterforms.SIGN_PATHS:
            own, top, height = letterforms.SIGN_PATHS[character]
            wider = {"=": 2, "~": 2.5}.get(character, 1.25)
            return [
                s * [height * wider, height] + [0, top] for s in self._from_path(character, own)
            ]
        if character == "*" and chance(rng, 0.15):  # a square, which is wider than a squared 0
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) + rng.normal(
                0, 0.04, (5, 2)
            )
            corners *= [rng.uniform(0.9, 1.5) / self.width, 1]
            return [line(rng, tuple(start), tuple(end), 0.015) for start, end in pairwise(corners)]
        if character == "*":  # any other symbol
            return self._from_path(
                "*", paths[pick(rng, ["tick", "tick", "shapes", "shapes", *"#?"])]
            )
        if character == "□":  # a character of a script that is built from short straight strokes
            starts = rng.uniform(0, 0.7, (int(rng.integers(5, 12)), 2))
            ways = [(1, 0), (1, 0), (0, 1), (0, 1), (0.6, 0.8), (-0.4, 0.8)]
            ends = [(p + np.multiply(pick(rng, ways), rng.uniform(0.3, 1))) for p in starts]
            return normalised(
                [np.array([p, q.clip(0, 1)]) for p, q in zip(starts, ends, strict=True)]
            )
        known = character if character in paths else pick(rng, "aehmnrt")
        strokes = self._from_path(known, paths[known])
        size = 0.62 if known in "aemnr+" else 1
        wider = rng.uniform(1, 1.5)
        return [
            stroke * [size * wider, size] + [0, (1 - size) / (1 + (known == "+"))]
            for stroke in strokes
        ]

    def _vary(self, strokes: list[Stroke]) -> list[Stroke]:
        """Bend, lean and hook a glyph, as no hand writes it twice alike."""
        rng = self.rng
        waves, phase = rng.normal(0, 3.2, (2, 2)), rng.uniform(0, 6.3, 2)
        bend, lean = rng.normal(0, 0.035, 2), rng.normal(0, 0.06 * self.unevenness, 2)
        skew = np.array([[1, lean[0]], [lean[1], 1]])
        strokes = [(s + bend * np.sin(s @ waves + phase)) @ skew for s in strokes]
        # The waist moves up or down, and the head grows at the foot's cost.
        waist, taper = rng.normal(0, 0.22 * self.unevenness, 2).clip(-0.6, 0.6)
        strokes = [
            np.stack([x + taper * (x - 0.3) * (y - 0.5), y + waist * y * (1 - y)], 1)
            for x, y in (stroke.T for stroke in strokes)
        ]
        if chance(rng, self.hooks / 2):  # the pen leaves for the next character before it is lifted
            end = max((s[at] for s in strokes for at in (0, -1)), key=lambda point: point[1])
            strokes.append(
                line(rng, tuple(end), tuple(end + rng.uniform([0, -0.2], [0.2, 0])), 0.2)
            )
        if chance(rng, self.hooks):
            end = pick(rng, strokes)[pick(rng, [0, -1])]
            strokes.append(line(rng, tuple(end), tuple(end + rng.normal(0, 0.09, 2)), 0.2))
        if chance(rng, 0.025):  # gone over twice
            strokes += [stroke + rng.normal(0, 0.035, 2) for stroke in strokes]
        return strokes

    def can_write(self, text: str) -> bool:
        """Any other letter would come out as one that it has."""
        return all(c in self.letters or c in letterforms.OTHER_PATHS for c in text if c.isalpha())

    def _sized(self, character: str, is_alone: bool) -> Glyph:
        """The glyph at its height on the line, with its left edge at 0."""
        rng = self.rng
        if character in ".,-/:":
            return Glyph(self._separator(character))
        if character in RAISED_DIGITS:
            strokes = self._digit(str(RAISED_DIGITS.index(character)), True).strokes
            return Glyph([stroke * 0.48 - [0, 0.3] for stroke in strokes])
        is_digit = character.isdigit()
        glyph = self._digit(character, is_alone) if is_digit else Glyph(self._other(character))
        size = float(np.exp(rng.normal(0, 0.085 * self.unevenness)))
        size *= self.small_size if character in self.small else 1
        top = (1 - size) * rng.uniform(0.1, 1) + rng.normal(0, 0.05 * self.unevenness)
        scale = [size * self.width * np.exp(rng.normal(0, 0.1)), size]
        scale[1] *= self.tail if character in self.tailed else 1
        if character in "68":
            top, scale[1] = top - scale[1] * (self.head - 1), scale[1] * self.head
        if character == "1":
            top, scale[1] = top - scale[1] * (self.one_height - 1) / 2, scale[1] * self.one_height
        if glyph.picture is not None:  # the one stroke is the picture's diagonal
            height, width = glyph.picture.shape
            strokes = [np.array([[0, 0], [min(width / height, 1.6), 1]])]
        else:
            strokes = glyph.strokes if self.is_ruler_straight else self._vary(glyph.strokes)
            if character == "1":
                strokes = [stroke @ np.array([[1, 0], [-self.one_lean, 1]]) for stroke in strokes]
        left = min(stroke[:, 0].min() for stroke in strokes)
        return Glyph([(stroke - [left, 0]) * scale + [0, top] for stroke in strokes], glyph.picture)

    def write(self, text: str, pitch: float | None = None) -> Writing:
        """`pitch` puts each character in the middle of a box that wide."""
        rng, writing, pictures = self.rng, Writing(), []
        x, before, last, end, foot = 0.0, "", np.zeros((1, 2)), 0.0, rng.uniform(0.2, 1)
        for index, character in enumerate(text):
            if character == " ":
                x += rng.uniform(0.25, 0.6)
                continue
            glyph = self._sized(character, len(text) == 1)
            size = math.exp(self.drift * min(index, 5))
            if character.isdecimal() and text[:index].rstrip(" 0123456789").endswith((",", ".")):
                size *= self.decimals_size
            drop = self.slash_step * ("/" in text[:index]) + self.slash_step / 2 * (
                character == "/"
            )
            middle = np.array([0, foot if character.isalnum() else 0.8])
            strokes = [(s - middle) * size + middle + [0, drop] for s in glyph.strokes]
            glyph = Glyph(strokes, glyph.picture)
            points = np.vstack(glyph.strokes)
            width = float(points[:, 0].max())
            gap = self.gap + rng.normal(0, 0.07 * self.unevenness)
            if before in ("5", "7", "4") and character.isdigit() and chance(rng, 0.15):
                gap -= rng.uniform(0, 0.22)  # its bar reaches over the next digit
            if before == character == "0" and self.joins:
                gap = min(gap, rng.uniform(-0.08, 0.12))  # as in a round amount
            if not (character + before).isalnum() or (
                "1" in (character, before) and min(width, np.ptp(last[:, 0])) < 0.35
            ):
                gap = max(gap, rng.uniform(0.08, 0.22))  # or a thin mark would be lost in the next
            if "," in (character, before) and self.has_bold_commas:
                gap = max(gap, rng.uniform(0.2, 0.7))
            elif {".", ","} & {character, before} and self.has_room:
                gap = max(gap, rng.uniform(0.16, 0.3))
            elif "," in (character, before) and chance(rng, 0.3):
                gap = rng.uniform(-0.1, 0.1)  # it hangs below the digits, so it needs no room
            elif {".", ","} & {character, before} and chance(rng, 0.4):
                gap = rng.uniform(0.05, 0.19)  # squeezed in, as it often is
            if "/" in (character, before):
                gap -= rng.uniform(0, 0.15)
            x = x + gap if pitch is None else (index + rng.normal(0.5, 0.06)) * pitch - width / 2
            is_wide = x - end > min(_WIDE_GAP, max(_WIDER_THAN_THE_REST, 3 * self.gap))
            is_between_digits = before.isdecimal() and character.isdecimal() and pitch is None
            writing.text += " " * (is_wide and is_between_digits) + character
            points = points + np.array([x, 0])
            if glyph.picture is not None:
                pictures.append((glyph.picture, points))
            else:
                writing.dots += [len(writing.strokes)] * (character in ".,")
                writing.strokes += [stroke + np.array([x, 0]) for stroke in glyph.strokes]
                is_joined = chance(rng, self.joins * (1 if before in ("0", "5") else 0.3))
                if is_joined and pitch is None and gap < 0.45 and (before + character).isalnum():
                    writing.strokes += [self._ligature(last, points, before)] if before else []
                if character == "5" and chance(rng, 0.08):  # its bar flies on over the next digit
                    start = points[(points @ [1, -2]).argmax()]
                    tip = start + rng.uniform([0.2, -0.25], [0.7, 0])
                    writing.strokes.append(line(rng, tuple(start), tuple(tip), 0.04))
            writing.spans.append((x, x + width))
            x = end = x + width
            before, last = character, points
        if pitch:
            writing.divisions = [index * pitch for index in range(len(text) + 1)]
        if pictures:
            paste(writing, pictures)
        return writing

    def _ligature(self, left: Stroke, right: Stroke, before: str) -> Stroke:
        leaves_from_foot = before == "2" or before.isalpha()
        start = left[(left @ [1, 1 if leaves_from_foot else -1.5]).argmax()]
        end = right[(right @ [1, 0.3 if leaves_from_foot else 2]).argmin()]
        return line(self.rng, tuple(start), tuple(end), 0.08)
