"""Lines of writing for the number reader, cut out as the ink finder would cut them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT
from lstmcli.page.lines import STRETCH
from lstmcli.training.synthetic import camera, entries, pens, phrases, strays, texts
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    log_uniform,
    pick,
    pick_weighted,
)
from lstmcli.training.synthetic.entries import Entry, extent
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.line_photos import cut_by_the_edge, on_paper
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import Writing

KINDS = {
    **{"number": 42, "signed": 6, "two numbers": 1.2, "comb": 4, "corrected": 1.2, "real": 13},
    "thin marks": 7,  # which are the easiest to take for a border or for dust
    "digit": 6,  # in a thick pen, as `predict` is often given
    **{"other": 5.5, "printed number": 8, "printed signs": 5, "phrase": 9, "other script": 0.6},
    "printed code": 2,
    "defocused": 2.5,  # print that a phone was held too close to
}
# The quick reader need only know that words are no number.
QUICK_KINDS = KINDS | {"number": 50, "real": 15, "phrase": 3.5, "printed number": 10}
_EMPTY_SHARE = 0.006
# Drawn on a screen, or scanned to pure tones. A real line has its own paper and camera already.
_CLEAN_SHARE, _CLEAN_SHARES = (
    0.28,
    {"real": 0.62, "thin marks": 0.45, "phrase": 0.45, "printed code": 0.6, "defocused": 0},
)
_OWN_PEN_SHARES = {"digit": 0.7, "comb": 0.5}
_IN_A_TABLE = "number", "signed", "printed number"
_HIDDEN = 0.38  # of a dot; with more of it under a stroke, it does not show
_CROWDED = 0.48  # the width for each character, in heights; less does not survive a coarse photo


def _entry(rng: Rng, glyphs: Glyphs, kind: str, is_clean: bool) -> Entry:
    match kind:
        case "real" if glyphs.real_lines:
            return entries.real_entry(rng, glyphs)
        case "other":
            return entries.other_entry(rng, glyphs)
        case "corrected":
            return entries.corrected_entry(rng, glyphs)
        case "other script":
            return entries.foreign_entry(rng, glyphs)
        case "phrase":
            return entries.printed_entry(rng, glyphs, phrases.phrase(rng, glyphs.word_lists))
        case "printed code":
            return entries.printed_entry(rng, glyphs, phrases.near_number(rng))
        case "printed signs":
            return entries.printed_entry(rng, glyphs, texts.signed_number(rng, is_printed=True))
        case "printed number":
            text = texts.amount(rng) if chance(rng, 0.22) else texts.number(rng)
            return entries.printed_entry(rng, glyphs, text)
        case "defocused":
            return entries.printed_entry(
                rng, glyphs, str(rng.integers(pick(rng, [10] * 3 + [1000])))
            )
    hand = Hand(rng, glyphs, chance(rng, _OWN_PEN_SHARES.get(kind, 0.24)), has_room=is_clean)
    match kind:
        case "comb":
            return entries.comb_entry(rng, hand, str(rng.integers(10 ** rng.integers(1, 6))))
        case "thin marks":
            hand.plain_one_share, hand.one_lean = 0.85, 0
            form = pick(rng, ["1", "1", "1", "11", "11", "1{}", "1{}", "{}1", "1{}1", ".{}", "-{}"])
            text = form.format(rng.integers(pick(rng, [10, 10, 10, 1000])))
            if len(text) > 1 and text.isdecimal() and chance(rng, 0.12):
                return entries.comb_entry(rng, hand, text)
            return entries.handwritten_entry(rng, hand, text, is_upright=chance(rng, 0.7))
        case "digit":
            text = pick(rng, "0000011123456789")
        case "signed":
            text = texts.signed_number(rng, is_printed=False)
        case "two numbers":
            first, second = (str(int(10 ** rng.uniform(0, 2.5))) for _ in range(2))
            text = first + " " * int(rng.integers(2, 6)) + second
        case _:
            text = texts.number(rng)
    return entries.handwritten_entry(rng, hand, text)


def _pitch(entry: Entry) -> float:
    left, _, right, _ = entry.writing.box()
    return (right - left + 0.3) / max(1, sum(map(str.isalnum, entry.label)))


def _margins(rng: Rng, entry: Entry, height: float) -> Stroke:
    """Left, top, right and bottom, in the writing's units."""
    is_loose = chance(rng, 0.04 if entry.writing.own_box else 0.17)
    margins = rng.uniform(0.0, 0.5 if is_loose else 0.2, 4) * height
    # The ink finder may have missed an end of a real line.
    is_wide = is_loose or entry.writing.own_box or chance(rng, 0.35)
    margins[::2] += rng.uniform(0.4 if entry.writing.own_box else 0.05, 0.9 if is_wide else 0.3, 2)
    if own := entry.writing.own_box:  # a border that ended in view could not be told from a 1
        _, top, _, bottom = entry.writing.picture_box
        margins[1::2] = np.minimum(margins[1::2], [own[1] - top, bottom - own[3]])
    if chance(rng, 0.05) and not entry.is_printed:  # the cut went through the writing
        margins[pick(rng, [1, 3, 1, 3, 0, 2])] = -rng.uniform(0, 0.1)
    end = pick(rng, [0, -1, -1])
    if len(entry.label) > 2 and entry.label[end] in "0235689" and chance(rng, 0.05):
        margins[-2 * end] = -rng.uniform(0, 0.18)  # it ran out of its cell
    return margins


def make_line(rng: Rng, glyphs: Glyphs, kinds: dict[str, float] = KINDS) -> tuple[Floats, str]:
    """The reader's input (32, width), and its label."""
    kind = pick_weighted(rng, kinds)
    is_clean = chance(rng, _CLEAN_SHARES.get(kind, _CLEAN_SHARE))
    entry = _entry(rng, glyphs, kind, is_clean)
    length = max(1.0, entry.writing.box()[2])
    tilt = rng.normal(0, min(0.08, 0.17 / length)) * (not entry.writing.divisions)
    matrix = pens.leaning(entry.slant, tilt * (0.5 if entry.is_printed else 1))
    corner, span = extent(entry, matrix, with_trimmings=chance(rng, 0.8 if is_clean else 0.5))
    height = max(span[1], 0.8)
    margins = _margins(rng, entry, height)
    drop = None  # from the writing's foot to a dotted line
    if not is_clean and kind != "defocused" and chance(rng, 0.05 if entry.is_printed else 0.15):
        has_points = entry.is_printed or "." in entry.label or "," in entry.label
        drop = rng.uniform(0.17, 0.4) if has_points else rng.triangular(-0.4, 0.03, 0.4)
        margins[3] = max(margins[3], (drop + rng.uniform(0.05, 0.25)) * chance(rng, 0.7))
        margins[0] += rng.uniform(0, 0.7)
        margins[2] += rng.uniform(0, 4) * chance(rng, 0.2)  # the ink finder may keep the dots
    if entry.writing.divisions and chance(rng, 0.5):
        margins[pick(rng, [0, 2])] += rng.uniform(0.5, 2)
    filled = []
    if chance(rng, 0.03) and not entry.writing.divisions:
        for side in pick(rng, [[1], [1], [-1], [-1, 1]]):
            filled += strays.leaders(rng, entry.writing.box(), side, entry.is_printed)
            margins[1 + side] = rng.uniform(1.5 if side < 0 else 0.7, 2.5)
    around = []  # of the entry, and no part of it
    if kind in _IN_A_TABLE and drop is None and not (is_clean or filled or entry.trimmings):
        around = _in_a_table(rng, glyphs, entry, margins)
    size = LINE_HEIGHT / (height + margins[1] + margins[3])
    scale = np.array(
        [size * STRETCH * log_uniform(rng, 0.9, 1.1 if entry.is_printed else 1.3), size]
    )
    place = pens.Placement(matrix * scale, (margins[:2] - corner) * scale)
    shape = (LINE_HEIGHT, max(16, 4 * round((span[0] + margins[0] + margins[2]) * scale[0] / 4)))

    widest = 0.22 if kind == "thin marks" else min(max(0.21 * _pitch(entry), 0.08), 0.16)
    pen_width = max(0.9, size * log_uniform(rng, 0.07 if entry.writing.picture else 0.04, widest))
    nib = rng.uniform(1.3, 2.5) if chance(rng, 0.15) else 1
    is_delicate = _pitch(entry) < _CROWDED or size < 17 or bool(entry.writing.own_box and size < 22)
    is_small = not (is_clean or is_delicate) and chance(rng, 0.12 if entry.is_printed else 0.42)
    # Only a small, blurred cell loses a dot. Elsewhere that would teach that a gap means a dot.
    faintest = 0.22 if is_small else 0.65
    dot_strength = rng.uniform(faintest, 0.9) if not is_clean and chance(rng, 0.55) else 1
    lens = "small" if is_small else "sharp" if is_delicate else "soft"
    entry = entry._replace(trimmings=entry.trimmings + filled)
    ink = _inked(entry, place, shape, pen_width * nib**0.5, nib, dot_strength)
    if ink is None:
        return make_line(rng, glyphs, kinds)
    label = entry.label
    if chance(rng, _EMPTY_SHARE):
        ink, label = ink * 0, ""
    for stray, stray_size, origin in around or _strays(rng, glyphs, entry, margins, drop, is_clean):
        where = pens.Placement(place.matrix * stray_size, place(origin))
        ink = np.maximum(ink, pens.cover(stray, where, shape, pen_width))
    if kind == "defocused":
        spread = (camera.blur(ink, size * 0.03) * rng.uniform(1, 3)).clip(0, 1)
        ink = camera.blur(spread, size * rng.uniform(0.05, 0.125), log_uniform(rng, 1, 1.55))
        photo = on_paper(
            rng, entry, place, ink / max(ink.max(), 0.1), size, pen_width, None, "soft"
        )
    elif is_clean and not entry.writing.divisions:
        coarsest = size / 8 if entry.is_printed else 1.3  # a report's small print
        photo = camera.photograph(rng, 1 - ink[None], 0.7, coarsest, 0)
    else:
        ink *= pens.pressure(rng, shape, size) ** (0.3 if entry.writing.picture else 0.45)
        if chance(rng, 0.012):
            ink *= pens.dot_matrix(rng, shape, rng.uniform(2, 3))
        photo = on_paper(rng, entry, place, ink, size, pen_width, drop, lens)
    return cut_by_the_edge(rng, photo, (margins * np.tile(scale, 2)).tolist()), label


def _in_a_table(rng: Rng, glyphs: Glyphs, entry: Entry, margins: Stroke) -> list[strays.Stray]:
    """Sometimes rules the entry in, or widens `margins` to what the ink finder took with it."""
    box, kind = entry.writing.box(), rng.random()
    if kind < 0.03:  # written across a comb's boxes, so a rule alone does not end a number
        pitch = rng.uniform(1.1, 2.2)
        first = box[0] - rng.uniform(0.1, pitch / 2)
        entry.writing.divisions = np.arange(first, box[2] + pitch, pitch).tolist()
    elif kind < 0.1:  # the next row's tails touch it
        stray = strays.next_line(rng, glyphs, box, entry.is_printed)
        margins[1 if stray[2][1] < 0 else 3] = rng.uniform(0.3, 0.8)
        return [stray]
    elif kind < 0.26 and sum(map(str.isdecimal, entry.label)) > 1:
        rooms = rng.uniform(0.25, 1.1, 2)
        entry.writing.rules = [box[0] - rooms[0], box[2] + rooms[1]]
        margins[::2] = rooms + rng.uniform(0.1, 0.5, 2)
        cells = []
        for side in pick(rng, [[1], [1], [-1], [-1, 1]]):
            gap, room = rng.uniform(0.2, 0.8), rooms[int(side > 0)]
            margins[1 + side] = room + gap + rng.uniform(0.3, 1.3)
            edge = box[1 + side] + side * (room + gap)
            cells.append(strays.next_cell(rng, glyphs, edge, side, entry.is_printed))
        return cells
    return []


def _strays(
    rng: Rng, glyphs: Glyphs, entry: Entry, margins: Stroke, drop: float | None, is_clean: bool
) -> Iterator[strays.Stray]:
    box = entry.writing.box()
    if chance(rng, 0.1 if drop is None else 0.4):
        yield strays.next_line(rng, glyphs, box, entry.is_printed)
    if drop is not None and not entry.is_printed and chance(rng, 0.35):
        yield strays.field_name(rng, glyphs, box, drop)
    if is_clean and not entry.is_printed:  # where no edge shows, a cut 0 would look like a bent 1
        return
    for side in -1, 1:
        room = margins[1 + side]
        if (0.7 if entry.is_printed else 0.55) < room < 1.5 and chance(rng, 0.1):
            yield strays.next_column(
                rng, glyphs, box[1 + side] + side * room, side, entry.is_printed
            )


def _inked(
    entry: Entry, place: pens.Placement, shape: Shape, width: float, nib: float, dot_strength: float
) -> Floats | None:
    """A dot is a touch of the pen, and often fainter than the strokes. None if a stroke hides one,
    which would teach that there may be a dot anywhere."""
    writing, strokes = entry.writing, entry.writing.strokes + entry.trimmings
    rest = [stroke for index, stroke in enumerate(strokes) if index not in writing.dots]
    ink = pens.cover(replace(writing, strokes=rest), place, shape, width, nib)
    for index in writing.dots:
        dot = pens.cover(Writing([strokes[index]]), place, shape, width * 0.9, nib)
        if (dot * camera.blur(ink, 0.6)).sum() > _HIDDEN * dot.sum():
            return None
        ink = np.maximum(ink, dot * dot_strength)
    return ink
