"""One entry on a form: its writing, and what the number reader should make of it."""

import string
import unicodedata
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lstmcli.notation import NO_NUMBER, STRUCK
from lstmcli.training.synthetic import flourishes, phrases, texts
from lstmcli.training.synthetic.alphabet import handwritten_label, printed_label
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick, pick_weighted
from lstmcli.training.synthetic.glyphs import Glyphs, RealLine
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.printing import font_for, printable, printed, set_in
from lstmcli.training.synthetic.writing import Writing, line, paste

_LETTERS = string.ascii_letters + " "
_OTHER_KINDS = {
    "word": 7,
    "crossed out": 3.5,
    "fraction": 2,
    "symbol": 2.7,
    "code": 0.7,
    "sign": 0.5,
    "script": 0.7,
    "blot": 1.5,
}


class Entry(NamedTuple):
    writing: Writing
    label: str
    slant: float  # for the writing to be leant by
    trimmings: list[Stroke]  # a ring or an underline, which is no part of the writing
    is_printed: bool = False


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
        text = "".join(pick(rng, [f" {c} ", f"{c} ", f" {c}"]) if c in ".,-/:" else c for c in text)
    elif text.isdigit() and len(text) > 3 and chance(rng, 0.15):
        text = f"{text[:-3]} {text[-3:]}"
    return text.strip()


def _slant(rng: Rng) -> float:
    return rng.normal(0.05, 0.11) if chance(rng, 0.7) else rng.normal(0.25, 0.18)


def _trimmed(rng: Rng, entry: Entry) -> Entry:
    """Perhaps with a closing mark, a ring or an underline."""
    box, trimmings = entry.writing.box(), []
    if chance(rng, 0.11) and entry.label[-1] in string.digits:
        entry.writing.strokes += flourishes.closing_mark(rng, box)
    elif chance(rng, {1: 0.17, 2: 0.08, 3: 0.05, 4: 0.05}.get(len(entry.label), 0)):
        around = pick(rng, [flourishes.ring, flourishes.ring, flourishes.square])
        trimmings = around(rng, box)
        if chance(rng, 0.12):
            trimmings += around(rng, np.add(box, [-0.2, -0.2, 0.2, 0.2]).tolist())
    if chance(rng, 0.08) and not trimmings:
        trimmings = flourishes.underline(rng, box)
    return entry._replace(trimmings=trimmings)


def printed_entry(rng: Rng, glyphs: Glyphs, text: str) -> Entry:
    """With the dashes and points that a typesetter may use."""
    if chance(rng, 0.3):
        text = text.replace("-", pick(rng, "\u2212\u2013"))
    is_old = bool(glyphs.old_faces) and chance(rng, 0.08 if text[-1].isalpha() else 0.3)
    if chance(rng, 0.6 if is_old else 0.15) and text.replace(".", "", 1).isdigit():
        text = text.replace(".", "·")
    path = font_for(rng, [glyphs.old_faces] if is_old else glyphs.font_families, text)
    text = printable(text, path)
    writing = set_in(rng, path, text, is_worn=chance(rng, 0.75 if is_old else 0.06))
    return Entry(writing, printed_label(text), rng.normal(0, 0.04), [], True)


def handwritten_entry(rng: Rng, hand: Hand, text: str, is_upright: bool = False) -> Entry:
    writing = hand.write(
        _spaced(rng, text if hand.can_write(text) else text.rstrip(_LETTERS) or "0")
    )
    if text == "0" and chance(rng, 0.3):
        writing.strokes += flourishes.slash(rng, writing.box())
    slant = rng.normal(0, 0.04) if is_upright else _slant(rng)
    return _trimmed(rng, Entry(writing, handwritten_label(writing.text), slant, []))


def comb_entry(rng: Rng, hand: Hand, text: str) -> Entry:
    """A character in each box. The unused boxes are empty, or hold an X or a dash."""
    pitch, filler = rng.uniform(0.95, 1.9), pick(rng, "  XXX-")
    unused = filler * pick(rng, [0, 0, 1, 1, 2, 2, 3])
    if filler == "X" and chance(rng, 0.12):
        text, unused = "", "XXX"
    # A dash before the digits would be a minus, unless there are several.
    is_before = chance(rng, 0.7) and unused != "-"
    writing = hand.write(unused + text if is_before else text + unused, pitch)
    return Entry(writing, text, rng.normal(0.03, 0.07), [])


def number_entry(
    rng: Rng, glyphs: Glyphs, text: str, own_pen: float = 0.15, straightness: float = 0.05
) -> Entry:
    """`own_pen` is the chance that real digits keep the pen that they were written with."""
    if chance(rng, 0.13):
        return printed_entry(rng, glyphs, text)
    hand = Hand(rng, glyphs, chance(rng, own_pen), straightness)
    is_in_comb = len(text) > 1 and chance(rng, 0.05)
    return (comb_entry if is_in_comb else handwritten_entry)(rng, hand, text)


def _joined(rng: Rng, hand: Hand, first: RealLine, second: RealLine) -> Entry:
    """Two real numbers as one, mostly with a separator between them."""
    mark = pick(rng, [".", ".", ".", ",", ",", ",", "", "", "-", "/", ":"])
    strokes, x = [], first.width + rng.uniform(0.03, 0.2)
    if mark:
        written = hand.write(mark)
        left, _, right, _ = written.box()
        strokes = [stroke + np.array([x - left, 0]) for stroke in written.strokes]
        x += right - left + rng.uniform(0.03, 0.2)
    size, writing = rng.uniform(0.8, 1.05), Writing(strokes)
    top = (1 - size) * rng.random()
    places = np.array([[0, 0], [first.width, 1]]), np.array([[0, 0], [second.width, 1]]) * size
    paste(writing, [(first.own_picture, places[0]), (second.own_picture, places[1] + [x, top])])
    return Entry(writing, first.label + mark + second.label, rng.normal(-0.05, 0.12), [])


def real_entry(rng: Rng, glyphs: Glyphs) -> Entry:
    """Someone's own number or word, to which a sign may be added."""
    sets = glyphs.real_lines
    weights = {name: len(x) ** 0.6 / (1 + 2 * ("no-number" in name)) for name, x in sets.items()}
    lines = sets[pick_weighted(rng, weights)]
    real, other = pick(rng, lines), pick(rng, lines)
    if (both := real.label + other.label).isdecimal() and len(both) < 7 and chance(rng, 0.3):
        return _trimmed(rng, _joined(rng, Hand(rng, glyphs), real, other))
    scale = np.array([log_uniform(rng, 0.75, 1.25), 1] * 2)
    picture_box, own_box = (tuple(scale * box) for box in (real.picture_box, (0, 0, real.width, 1)))
    writing = Writing([], real.picture, picture_box, own_box=own_box)
    entry = Entry(writing, real.label, rng.normal(-0.05, 0.12), [])
    if real.label[0].isdigit() and chance(rng, 0.06):
        sign = Hand(rng, glyphs).write(pick(rng, "--+"))
        shift = [-sign.box()[2] - rng.uniform(0.1, 0.3), 0]
        writing.strokes += [stroke + shift for stroke in sign.strokes]
        return entry._replace(label=sign.text + real.label)
    if chance(rng, 0.025):
        writing.strokes += flourishes.crossing_out(rng, writing.box())
        return entry._replace(label=STRUCK)
    return _trimmed(rng, entry) if chance(rng, 0.25) else entry


def corrected_entry(rng: Rng, glyphs: Glyphs) -> Entry:
    """A number that is struck out, with another beside it."""
    hand = Hand(rng, glyphs, own_pen=chance(rng, 0.35))
    old, new = (texts.number(rng)[:3].strip(".,-/") or "0" for _ in range(2))
    gap = " " * int(rng.integers(1, 4))
    is_first = chance(rng, 0.75)
    writing = hand.write(old + gap + new if is_first else new + gap + old)
    spans = writing.spans[: len(old)] if is_first else writing.spans[-len(old) :]
    writing.strokes += flourishes.crossing_out(rng, [spans[0][0] + 0.1, 0, spans[-1][1] - 0.1, 1])
    return Entry(writing, STRUCK + new if is_first else new + STRUCK, _slant(rng), [])


def foreign_entry(rng: Rng, glyphs: Glyphs) -> Entry:
    """A printed word in another script."""
    text = phrases.other_script(rng)
    path = font_for(rng, [glyphs.foreign_fonts] * bool(glyphs.foreign_fonts), text)
    if path is None:
        return Entry(Hand(rng, glyphs).write("□□"), NO_NUMBER, 0, [])
    if unicodedata.name(text[0]).startswith(("GREEK", "CYRILLIC")):  # which many text fonts have
        path = font_for(rng, glyphs.font_families, text) or path
    return Entry(set_in(rng, path, text), NO_NUMBER, rng.normal(0, 0.03), [], True)


def other_entry(rng: Rng, glyphs: Glyphs) -> Entry:
    """Handwriting that is no number, or not a number alone."""
    kind, hand, label = pick_weighted(rng, _OTHER_KINDS), Hand(rng, glyphs), NO_NUMBER
    digits, slant = str(int(10 ** rng.uniform(0, 2.3))), rng.normal(0.08, 0.12)
    if kind == "word":
        word = texts.word(rng)
        hand.gap = min(hand.gap, 0.2)
        if glyphs.script_fonts and chance(rng, 0.35):
            path = pick(rng, glyphs.script_fonts)
            writing = set_in(rng, path, printable(word, path))
        else:
            writing = hand.write(word)
    elif kind == "crossed out":
        text = pick(rng, [digits, str(rng.integers(10)), texts.number(rng)[:5]])
        is_printed = chance(rng, 0.15)
        hand, label = Hand(rng, glyphs, own_pen=chance(rng, 0.35)), STRUCK
        writing = printed(rng, glyphs, text) if is_printed else hand.write(text)
        writing.strokes += flourishes.crossing_out(rng, writing.box())
    elif kind == "fraction":
        digits = digits if chance(rng, 0.8) else ""
        writing, label = hand.write(digits), digits + NO_NUMBER
        writing.strokes += _fraction(
            rng, hand, writing.box()[2] + rng.uniform(0.12, 0.35) if digits else 0
        )
    elif kind == "blot":  # which is no 0
        blot = Image.new("L", (40, 40))
        ImageDraw.Draw(blot).rounded_rectangle((0, 0, 39, 39), pick(rng, [20, 20, 16, 5]), 255)
        writing = Writing([], blot, (0, 0, log_uniform(rng, 0.8, 1.8), 1))
    elif kind == "code":
        writing = hand.write(texts.code(rng))
        label = handwritten_label(writing.text)
    elif kind == "sign":  # one that the reader has no label for
        writing = hand.write(pick(rng, [digits + "*", "*" + digits]))
        label = writing.text.replace("*", NO_NUMBER)
    else:
        writing = hand.write("*" if kind == "symbol" else "□" * int(rng.integers(1, 4)))
    return Entry(writing, label, slant, [])


def extent(entry: Entry, matrix: Stroke, with_trimmings: bool = True) -> tuple[Stroke, Stroke]:
    """The top left corner and the size of the entry, once `matrix` has leant and scaled it."""
    points = np.vstack([entry.writing.outline(), *entry.trimmings * with_trimmings]) @ matrix
    return points.min(axis=0), np.ptp(points, axis=0)
