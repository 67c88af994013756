"""Lines of writing for the number reader, cut out as the ink finder would cut them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT
from lstmcli.page.lines import STRETCH, as_darkness
from lstmcli.training.synthetic import camera, entries, pens, phrases, strays, texts
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    log_uniform,
    pick,
    pick_weighted,
    smooth_noise,
)
from lstmcli.training.synthetic.entries import Entry, extent
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.papers import Sheet
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import Hand, Writing

_KINDS = {
    **{"number": 37, "signed": 6, "two numbers": 1.2, "comb": 3.2, "corrected": 1.2, "real": 14},
    "thin marks": 7,  # which are the easiest to take for a border or for dust
    "digit": 6,  # in a thick pen, as `predict` is often given
    **{"other": 5.5, "printed number": 6, "printed signs": 6, "phrase": 11, "other script": 0.6},
    "defocused": 2,  # print that a phone was held too close to
}
_EMPTY_SHARE = 0.006
# Drawn on a screen, or scanned to pure tones. A real line has its own paper and camera already.
_CLEAN_SHARE, _CLEAN_SHARES = (
    0.28,
    {"real": 0.62, "thin marks": 0.45, "phrase": 0.45, "defocused": 0},
)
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
        case "printed signs":
            return entries.printed_entry(rng, glyphs, texts.signed_number(rng, is_printed=True))
        case "printed number":
            text = texts.amount(rng) if chance(rng, 0.22) else texts.number(rng)
            return entries.printed_entry(rng, glyphs, text)
        case "defocused":
            return entries.printed_entry(
                rng, glyphs, str(rng.integers(pick(rng, [10] * 3 + [1000])))
            )
    hand = Hand(rng, glyphs, chance(rng, 0.7 if kind == "digit" else 0.15), has_room=is_clean)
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
    return margins


def make_line(rng: Rng, glyphs: Glyphs) -> tuple[Floats, str]:
    """The reader's input (32, width), and its label."""
    kind = pick_weighted(rng, _KINDS)
    is_clean = chance(rng, _CLEAN_SHARES.get(kind, _CLEAN_SHARE))
    entry = _entry(rng, glyphs, kind, is_clean)
    length = max(1.0, entry.writing.box()[2])
    tilt = rng.normal(0, min(0.08, 0.17 / length)) * (not entry.writing.divisions)
    matrix = pens.leaning(entry.slant, tilt * (0.5 if entry.is_printed else 1))
    corner, span = extent(entry, matrix, with_trimmings=chance(rng, 0.5))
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
    size = LINE_HEIGHT / (height + margins[1] + margins[3])
    scale = np.array(
        [size * STRETCH * log_uniform(rng, 0.9, 1.1 if entry.is_printed else 1.3), size]
    )
    place = pens.Placement(matrix * scale, (margins[:2] - corner) * scale)
    shape = (LINE_HEIGHT, max(16, 4 * round((span[0] + margins[0] + margins[2]) * scale[0] / 4)))

    widest = 0.22 if kind == "thin marks" else min(max(0.21 * _pitch(entry), 0.08), 0.16)
    pen_width = max(0.9, size * log_uniform(rng, 0.07 if entry.writing.picture else 0.04, widest))
    nib = rng.uniform(1.3, 2.5) if chance(rng, 0.15) else 1
    is_delicate = bool(entry.writing.own_box) or _pitch(entry) < _CROWDED or size < 17
    is_small = not (is_clean or is_delicate) and chance(rng, 0.12 if entry.is_printed else 0.42)
    # Only a small, blurred cell loses a dot. Elsewhere that would teach that a gap means a dot.
    faintest = 0.15 if is_small and not entry.is_printed else 0.38
    dot_strength = rng.uniform(faintest, 0.8) if not is_clean and chance(rng, 0.55) else 1
    lens = "small" if is_small else "sharp" if is_delicate else "soft"
    entry = entry._replace(trimmings=entry.trimmings + filled)
    ink = _inked(entry, place, shape, pen_width * nib**0.5, nib, dot_strength)
    label = entry.label
    if chance(rng, _EMPTY_SHARE):
        ink, label = ink * 0, ""
    for stray, stray_size, origin in _strays(rng, glyphs, entry, margins, drop):
        where = pens.Placement(place.matrix * stray_size, place(origin))
        ink = np.maximum(ink, pens.cover(stray, where, shape, pen_width))
    if kind == "defocused":
        spread = (camera.blur(ink, size * 0.03) * rng.uniform(1, 3)).clip(0, 1)
        ink = camera.blur(spread, size * rng.uniform(0.05, 0.125), log_uniform(rng, 1, 1.55))
        photo = _on_paper(
            rng, entry, place, ink / max(ink.max(), 0.1), size, pen_width, None, "soft"
        )
    elif is_clean and not entry.writing.divisions:
        coarsest = size / 8 if entry.is_printed else 1.3  # a report's small print
        photo = camera.photograph(rng, 1 - ink[None], 0.7, coarsest, 0)
    else:
        ink *= pens.pressure(rng, shape, size) ** (0.3 if entry.writing.picture else 0.55)
        if chance(rng, 0.012):
            ink *= pens.dot_matrix(rng, shape, rng.uniform(2, 3))
        photo = _on_paper(rng, entry, place, ink, size, pen_width, drop, lens)
    return _cut_by_the_edge(rng, photo, (margins * np.tile(scale, 2)).tolist()), label


def _strays(
    rng: Rng, glyphs: Glyphs, entry: Entry, margins: Stroke, drop: float | None
) -> Iterator[strays.Stray]:
    box = entry.writing.box()
    if chance(rng, 0.1 if drop is None else 0.4):
        yield strays.next_line(rng, glyphs, box, entry.is_printed)
    if drop is not None and not entry.is_printed and chance(rng, 0.35):
        yield strays.field_name(rng, glyphs, box, drop)
    for side in -1, 1:
        room = margins[1 + side]
        if (0.7 if entry.is_printed else 0.55) < room < 1.5 and chance(rng, 0.13):
            yield strays.next_column(
                rng, glyphs, box[1 + side] + side * room, side, entry.is_printed
            )


def _inked(
    entry: Entry, place: pens.Placement, shape: Shape, width: float, nib: float, dot_strength: float
) -> Floats:
    """A dot is a touch of the pen, and often fainter than the strokes."""
    writing, strokes = entry.writing, entry.writing.strokes + entry.trimmings
    if "." not in entry.label.replace(",", ".") or dot_strength == 1:
        return pens.cover(replace(writing, strokes=strokes), place, shape, width, nib)
    are_dots = [np.ptp(stroke, axis=0).max() < 0.28 for stroke in strokes]
    dots, rest = (list(compress(strokes, are)) for are in (are_dots, np.logical_not(are_dots)))
    faint = pens.cover(Writing(dots), place, shape, width * 0.8, nib) * dot_strength
    return pens.cover(replace(writing, strokes=rest), place, shape, width, nib).clip(min=faint)


def _on_paper(
    rng: Rng,
    entry: Entry,
    place: pens.Placement,
    ink: Floats,
    size: float,
    pen_width: float,
    drop: float | None,
    lens: str,
) -> Image.Image:
    shape, points = (len(ink), ink.shape[1]), place(entry.writing.outline())
    sheet = Sheet(rng, shape, [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()], size)
    strength = log_uniform(rng, 0.2, 0.95)
    paper = camera.lighting(rng, shape, 0.55 * strength)
    divisions = [float(place(np.array([x, 0.5]))[0]) for x in entry.writing.divisions]
    if divisions or chance(rng, 0.55 if lens == "small" else 0.3):
        frame = sheet.frame(pen_width * log_uniform(rng, 0.35, 1.2), divisions, chance(rng, 0.3))
        paper *= 1 - frame * min(1, strength * log_uniform(rng, 0.25, 1.4))
    if chance(rng, 0.025):  # the black of a scanner, or a ledger's thick rule
        paper *= 1 - sheet.surround() * min(1, strength * rng.uniform(1, 2.5))
    if drop is not None:
        paper *= 1 - sheet.dotted_line(drop * size) * min(1, strength * rng.uniform(0.5, 1.5))
    elif chance(rng, 0.08 if entry.is_printed else 0.17):
        paper *= 1 - sheet.ruling(pen_width) * strength * log_uniform(rng, 0.1, 0.65)
    elif chance(rng, 0.08 if entry.is_printed or lens == "small" else 0.35):
        paper *= 1 - sheet.guilloche() * strength * rng.uniform(0.1, 0.5)
    if chance(rng, 0.1):
        paper *= 1 - sheet.streaks() * strength * rng.uniform(0.05, 0.3)
    if chance(rng, 0.08):
        paper *= 1 - sheet.dust(pen_width) * strength * rng.uniform(0.2, 0.7)
    if chance(rng, 0.1):  # smudges, and what was rubbed out
        paper *= 1 - (smooth_noise(rng, shape, size / 4) - 1).clip(0, 1) * strength * 0.3
    image = paper * (1 - strength * ink.clip(0, 1)) * rng.uniform(0.5, 0.9)
    noise = strength * log_uniform(rng, 0.003, 0.035) * min(1, pen_width / 1.5)
    if chance(rng, 0.06):  # a scanner that pushes the paper to white and the ink to black
        soft = camera.blur(image / np.median(image), size * 0.03)
        image = (1 - (1 - soft - 0.12 * strength) / strength * rng.uniform(1.5, 3)).clip(0, 1)
    if lens == "sharp":
        return camera.photograph(rng, image[None], size / 30, size / 17, noise / 2)
    if lens == "small":  # a cell of a large photo: a dozen pixels high, but clean
        return camera.photograph(
            rng, camera.blur(image, size * rng.uniform(0.03, 0.06))[None], 0, size / 11, noise / 3
        )
    return camera.photograph(rng, image[None], size / 18, size / 11, noise)


def _cut_by_the_edge(rng: Rng, photo: Image.Image, margins: list[float]) -> Floats:
    """Where the picture ends inside the margin, the reader is given bare paper."""
    cuts = [int(max(0, margin) * rng.random()) * chance(rng, 0.25) for margin in margins]
    window = np.s_[cuts[1] : photo.height - cuts[3], cuts[0] : photo.width - cuts[2]]
    darkness = np.zeros((photo.height, photo.width), np.float32)
    darkness[window] = as_darkness(np.asarray(photo, np.float32)[window])
    return darkness
