"""One entry on a form: its writing, and what the number reader should make of it."""

from typing import NamedTuple

import numpy as np

from lstmcli.recognise.alphabet import NO_NUMBER
from lstmcli.training.synthetic import flourishes, texts
from lstmcli.training.synthetic.chance import Rng, chance, pick, pick_weighted
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import Hand, Writing, line, printed

_OTHER_KINDS = {
    "word": 7,
    "crossed out": 3.5,
    "fraction": 2,
    "symbol": 2.7,
    "unit": 1.2,
    "script": 0.7,
}


class Entry(NamedTuple):
    writing: Writing
    label: str
    slant: float  # for the writing to be leant by
    trimmings: list[Stroke]  # a ring or an underline, which is no part of the writing


def _fraction(rng: Rng, hand: Hand, left: float) -> list[Stroke]:
    """Two small digits, one over the other or either side of a slash."""
    size, is_stacked = rng.uniform(0.38, 0.6), chance(rng, 0.4)
    digits = pick(rng, ["12", "12", "12", "14", "34", "13", "23"])
    shift = 0 if is_stacked else rng.uniform(0.4, 0.65)
    corners = ((left, (0.4 if is_stacked else 0.5) - size), (left + shift, 0.6))
    strokes = []
    for digit, corner in zip(digits, corners, strict=True):
        written = hand.write(digit)
        strokes += [(stroke - [written.box()[0], 0]) * size + corner for stroke in written.strokes]
    if is_stacked:
        return [*strokes, line(rng, (left - 0.1, 0.52), (left + 0.5, 0.47), 0.03)]
    return [*strokes, line(rng, (left + shift + 0.2, 0), (left + 0.05, 1.05), 0.03)]


def _spaced(rng: Rng, text: str) -> str:
    """With the gaps that people leave around separators and between thousands."""
    if chance(rng, 0.12):
        text = "".join(c if c.isdigit() else pick(rng, [f" {c} ", f"{c} ", f" {c}"]) for c in text)
    elif text.isdigit() and len(text) > 3 and chance(rng, 0.2):
        text = f"{text[:-3]} {text[-3:]}"
    return text.strip()


def _set_down(rng: Rng, glyphs: Glyphs, text: str, hand: Hand) -> tuple[Writing, float]:
    if chance(rng, 0.13):
        return printed(rng, glyphs, text), rng.normal(0, 0.04)
    if len(text) > 1 and " " not in text and chance(rng, 0.05):
        return hand.write(text, rng.uniform(1, 1.6)), rng.normal(0.03, 0.06)
    return hand.write(text), rng.normal(0.05, 0.1) if chance(rng, 0.65) else rng.normal(0.25, 0.2)


def number_entry(
    rng: Rng,
    glyphs: Glyphs,
    text: str,
    own_pen: float = 0.15,
    straightness: float = 0.05,
    has_room: bool = False,
) -> Entry:
    """`own_pen` is the chance that real digits keep the pen that they were written with."""
    hand = Hand(rng, glyphs, chance(rng, own_pen), straightness, has_room)
    writing, slant = _set_down(rng, glyphs, _spaced(rng, text), hand)
    box, trimmings = writing.box(), []
    if text == "0" and chance(rng, 0.35):
        writing.strokes += flourishes.slash(rng, box)
    if not writing.divisions:
        if chance(rng, 0.09):
            writing.strokes += flourishes.closing_mark(rng, box)
        elif chance(rng, 0.06) and len(text) < 5:
            trimmings = flourishes.ring(rng, box)
        if chance(rng, 0.08) and not trimmings:
            trimmings = flourishes.underline(rng, box)
    return Entry(writing, text, slant, trimmings)


def other_entry(rng: Rng, glyphs: Glyphs) -> Entry:
    """Writing that is no number, or not a number alone."""
    kind, hand, label = pick_weighted(rng, _OTHER_KINDS), Hand(rng, glyphs), NO_NUMBER
    digits, slant = str(int(10 ** rng.uniform(0, 2.3))), rng.normal(0.08, 0.12)
    if kind == "word":
        word = texts.word(rng)
        hand.gap = min(hand.gap, 0.2)
        is_printed = chance(rng, 0.35)
        writing = printed(rng, glyphs, word) if is_printed else hand.write(word)
        slant *= 0.2 if is_printed else 1
    elif kind == "crossed out":
        hand = Hand(rng, glyphs, own_pen=chance(rng, 0.35))
        writing, slant = _set_down(rng, glyphs, pick(rng, [digits, str(rng.integers(10))]), hand)
        writing.strokes += flourishes.crossing_out(rng, writing.box())
    elif kind == "fraction":
        digits = digits if chance(rng, 0.8) else ""
        writing, label = hand.write(digits), digits + NO_NUMBER
        writing.strokes += _fraction(
            rng, hand, writing.box()[2] + rng.uniform(0.12, 0.35) if digits else 0
        )
    elif kind == "unit":
        unit, letter = (
            pick(rng, ["kg", "cm", "%", "%", "m", "h", "a", "x", "+"]),
            pick(rng, "ABEHKMNPRTW"),
        )
        text, label = pick(
            rng, [(digits + unit, digits + NO_NUMBER), (letter + digits, NO_NUMBER + digits)]
        )
        writing = printed(rng, glyphs, text) if chance(rng, 0.25) else hand.write(text)
    else:
        writing = hand.write("*" if kind == "symbol" else "□" * int(rng.integers(1, 4)))
    return Entry(writing, label, slant, [])


def extent(entry: Entry, matrix: Stroke, with_trimmings: bool = True) -> tuple[Stroke, Stroke]:
    """The top left corner and the size of the entry, once `matrix` has leant and scaled it."""
    points = np.vstack([entry.writing.outline(), *entry.trimmings * with_trimmings]) @ matrix
    return points.min(axis=0), np.ptp(points, axis=0)
