"""What lies around an entry, and is no part of it. Each is in the entry's own units."""

import numpy as np

from lstmcli.training.synthetic import phrases, texts
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.printing import printed
from lstmcli.training.synthetic.writing import Writing, line

Stray = tuple[Writing, float, Stroke]  # and its size, and where its origin lies


def _neighbour(rng: Rng, glyphs: Glyphs, is_printed: bool) -> Writing:
    if not is_printed:
        return Hand(rng, glyphs).write(texts.number(rng)[:3])
    text = texts.number(rng) if chance(rng, 0.5) else phrases.phrase(rng, glyphs.word_lists)
    return printed(rng, glyphs, text[:10].strip())


def next_line(rng: Rng, glyphs: Glyphs, box: list[float], is_printed: bool) -> Stray:
    """Above or below, so that its feet or heads are in view."""
    other = _neighbour(rng, glyphs, is_printed or chance(rng, 0.5))
    size = 1 if is_printed else rng.uniform(0.6, 1.1)
    (left, top, right, bottom), edges = box, np.multiply(other.box(), size)
    gap = rng.uniform(0.1, 0.45) if is_printed else rng.uniform(-0.05, 0.3)
    y = pick(rng, [top - gap - edges[3], bottom + gap - edges[1]])
    return other, size, np.array([rng.uniform(left - 1.5, max(left, right - edges[2])), y])


def next_column(rng: Rng, glyphs: Glyphs, edge: float, side: int, is_printed: bool) -> Stray:
    """To the left (-1) or the right (1), with a part of its nearest character in view. By hand that
    is a round digit, since any other would teach that a first or last 1 is a neighbour's."""
    other = (
        _neighbour(rng, glyphs, True) if is_printed else Hand(rng, glyphs).write(pick(rng, "0068"))
    )
    near = other.box()[0 if side > 0 else 2]
    return other, 1, np.array([edge - side * rng.uniform(0.05, 0.25) - near, rng.normal(0, 0.1)])


def next_cell(rng: Rng, glyphs: Glyphs, edge: float, side: int, is_printed: bool) -> Stray:
    """Beyond a rule to the left (-1) or the right (1), from `edge` outwards."""
    other = _neighbour(rng, glyphs, is_printed)
    return other, 1, np.array([edge - other.box()[0 if side > 0 else 2], rng.normal(0, 0.1)])


def field_name(rng: Rng, glyphs: Glyphs, box: list[float], drop: float) -> Stray:
    """The printed name before a dotted line, whose end is in view."""
    name = "".join(pick(rng, "aeonrrstu") for _ in range(5)) + pick(rng, ["", "", "", ".", ":"])
    other, size = printed(rng, glyphs, name), rng.uniform(0.55, 0.95)
    right = box[0] - rng.uniform(0.03, 0.45)
    return other, size, np.array([right - other.box()[2] * size, box[3] + drop - size])


def leaders(rng: Rng, box: list[float], side: int, is_printed: bool) -> list[Stroke]:
    """Dots or dashes that fill the room on one side. One short dash would be a minus."""
    x, strokes = box[1 + side] + side * rng.uniform(0.15, 0.5), []
    if is_printed and chance(rng, 0.75):
        y, length, gap = rng.uniform(0.92, 0.97), 0.03, rng.uniform(0.22, 0.6)
    else:
        y = pick(rng, [rng.uniform(0.45, 0.7), rng.uniform(0.5, 1)])
        length = pick(rng, [log_uniform(rng, 0.15, 0.4), rng.uniform(1.7, 3)])
        gap = rng.uniform(0.12, 0.25)
    for _ in range(1 + int(3 / (length + gap))):
        rise = rng.normal(0, 0.02) * (not is_printed)
        strokes.append(line(rng, (x, y + rise), (x + side * length, y - rise), 0.005))
        x += side * (length + gap)
    return strokes
