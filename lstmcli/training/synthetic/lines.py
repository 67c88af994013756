"""Lines of writing for the number reader, cut out as the ink finder would cut them."""

from dataclasses import replace
from itertools import compress

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT
from lstmcli.page.lines import STRETCH, as_darkness
from lstmcli.training.synthetic import camera, pens, texts
from lstmcli.training.synthetic.chance import Rng, Shape, chance, log_uniform, pick, smooth_noise
from lstmcli.training.synthetic.entries import Entry, extent, number_entry, other_entry
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.papers import Sheet
from lstmcli.training.synthetic.writing import Hand, Writing, printed

_EMPTY_SHARE, _OTHER_SHARE = 0.015, 0.13
_DIGIT_SHARE = 0.08  # one digit in a thick pen, as `predict` is often given
_CLEAN_SHARE = 0.27  # drawn on a screen, or scanned to pure tones
_DEFOCUSED_SHARE = 0.07  # print that a phone was held too close to


def make_line(rng: Rng, glyphs: Glyphs) -> tuple[Floats, str]:
    """The reader's input (32, width), and its label."""
    is_clean = chance(rng, _CLEAN_SHARE)
    if is_defocused := not is_clean and chance(rng, _DEFOCUSED_SHARE):
        text = str(rng.integers(10)) if chance(rng, 0.75) else str(rng.integers(1000))
        entry = Entry(printed(rng, glyphs, text), text, rng.normal(0, 0.04), [])
    elif chance(rng, _OTHER_SHARE):
        entry = other_entry(rng, glyphs)
    elif chance(rng, _DIGIT_SHARE):
        entry = number_entry(rng, glyphs, pick(rng, "0000011123456789"), own_pen=0.7)
    else:
        entry = number_entry(rng, glyphs, texts.number(rng), has_room=is_clean)
    length = max(1.0, entry.writing.box()[2])
    tilt = rng.normal(0, min(0.08, 0.17 / length)) * (not entry.writing.divisions)
    matrix = pens.leaning(entry.slant, tilt)
    with_trimmings = chance(rng, 0.3)
    corner, span = extent(entry, matrix, with_trimmings)
    is_loose = chance(rng, 0.15)
    margins = rng.uniform(0.0, 0.5 if is_loose else 0.2, 4) * max(span[1], 0.8)
    margins[::2] += rng.uniform(0.05, 0.9 if is_loose or chance(rng, 0.35) else 0.3, 2)
    if chance(rng, 0.06):  # the cut went through the writing
        margins[pick(rng, [1, 3])] = -rng.uniform(0, 0.1)
    size = LINE_HEIGHT / (max(span[1], 0.8) + margins[1] + margins[3])
    scale = np.array([size * STRETCH, size])
    place = pens.Placement(matrix * scale, (margins[:2] - corner) * scale)
    shape = (LINE_HEIGHT, max(16, 4 * round((span[0] + margins[0] + margins[2]) * scale[0] / 4)))

    pen_width = max(0.9, size * log_uniform(rng, 0.07 if entry.writing.picture else 0.04, 0.16))
    nib = rng.uniform(1.3, 2.5) if chance(rng, 0.15) else 1
    dot_strength = rng.uniform(0.35, 0.8) if not is_clean and chance(rng, 0.4) else 1
    ink = _inked(entry, place, shape, pen_width * nib**0.5, nib, dot_strength)
    label = entry.label
    if chance(rng, _EMPTY_SHARE):
        ink, label = ink * 0, ""
    if chance(rng, 0.1):
        ink = np.maximum(ink, _neighbours(rng, glyphs, entry, place, shape, pen_width))
    if is_defocused:
        spread = (camera.blur(ink, size * 0.03) * rng.uniform(1, 3)).clip(0, 1)
        ink = camera.blur(spread, size * rng.uniform(0.05, 0.125), log_uniform(rng, 1, 1.55))
        photo = _on_paper(rng, entry, place, ink / max(ink.max(), 0.1), size, pen_width)
    elif is_clean:
        photo = camera.photograph(rng, 1 - ink[None], 0.7, 1.3, 0)
    else:
        ink *= pens.pressure(rng, shape, size) ** 0.7
        if chance(rng, 0.012):
            ink *= pens.dot_matrix(rng, shape, rng.uniform(2, 3))
        photo = _on_paper(rng, entry, place, ink, size, pen_width)
    return _cut_by_the_edge(rng, photo, (margins * np.tile(scale, 2)).tolist()), label


def _inked(
    entry: Entry, place: pens.Placement, shape: Shape, width: float, nib: float, dot_strength: float
) -> Floats:
    """A dot is a touch of the pen, and often fainter than the strokes."""
    writing, strokes = entry.writing, entry.writing.strokes + entry.trimmings
    if "." not in entry.label or dot_strength == 1:
        return pens.cover(replace(writing, strokes=strokes), place, shape, width, nib)
    are_dots = [np.ptp(stroke, axis=0).max() < 0.13 for stroke in strokes]
    dots, rest = (list(compress(strokes, are)) for are in (are_dots, np.logical_not(are_dots)))
    faint = pens.cover(Writing(dots), place, shape, width * 0.8, nib) * dot_strength
    return pens.cover(replace(writing, strokes=rest), place, shape, width, nib).clip(min=faint)


def _neighbours(
    rng: Rng,
    glyphs: Glyphs,
    entry: Entry,
    place: pens.Placement,
    shape: Shape,
    width: float,
) -> Floats:
    """The feet or heads of the line above or below."""
    other, (left, top, right, bottom) = (
        Hand(rng, glyphs).write(texts.number(rng)[:3]),
        entry.writing.box(),
    )
    gap, box = rng.uniform(0.02, 0.25), other.box()
    shift = [rng.uniform(left - 1, right), pick(rng, [top - gap - box[3], bottom + gap - box[1]])]
    return pens.cover(other, pens.Placement(place.matrix, place(np.array(shift))), shape, width)


def _on_paper(
    rng: Rng, entry: Entry, place: pens.Placement, ink: Floats, size: float, pen_width: float
) -> Image.Image:
    shape, points = (len(ink), ink.shape[1]), place(entry.writing.outline())
    sheet = Sheet(rng, shape, [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()], size)
    strength = log_uniform(rng, 0.2, 0.95)
    paper = camera.lighting(rng, shape, 0.7 * strength)
    divisions = [float(place(np.array([x, 0.5]))[0]) for x in entry.writing.divisions]
    if divisions or chance(rng, 0.35):
        frame = sheet.frame(pen_width * log_uniform(rng, 0.35, 1.2), divisions, chance(rng, 0.3))
        paper *= 1 - frame * min(1, strength * log_uniform(rng, 0.25, 1.4))
    if chance(rng, 0.2):
        paper *= 1 - sheet.ruling(pen_width) * strength * log_uniform(rng, 0.12, 0.8)
    elif chance(rng, 0.25):
        paper *= 1 - sheet.guilloche() * strength * rng.uniform(0.1, 0.5)
    if chance(rng, 0.1):
        paper *= 1 - sheet.streaks() * strength * rng.uniform(0.05, 0.3)
    if chance(rng, 0.08):
        paper *= 1 - sheet.dust(pen_width) * strength * rng.uniform(0.2, 0.7)
    if chance(rng, 0.1):  # smudges, and what was rubbed out
        paper *= 1 - (smooth_noise(rng, shape, size / 4) - 1).clip(0, 1) * strength * 0.3
    image = paper * (1 - strength * ink.clip(0, 1)) * rng.uniform(0.5, 0.9)
    noise = strength * log_uniform(rng, 0.003, 0.035) * min(1, pen_width / 1.5)
    if chance(rng, 0.25):  # a small cell of a large photo: a dozen pixels high, but clean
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
