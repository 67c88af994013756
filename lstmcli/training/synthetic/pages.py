"""Whole pictures for the ink finder, each with the pixels that are its writing."""

import string
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from lstmcli.network.activations import Floats
from lstmcli.notation import NO_NUMBER
from lstmcli.training.synthetic import (
    camera,
    flourishes,
    letterforms,
    papers,
    pen_paths,
    pens,
    texts,
)
from lstmcli.training.synthetic.chance import Rng, Shape, chance, log_uniform, pick, pick_weighted
from lstmcli.training.synthetic.entries import (
    Entry,
    extent,
    number_entry,
    other_entry,
    printed_entry,
)
from lstmcli.training.synthetic.glyphs import Glyphs, normalised
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.writing import Writing, line

# A "notebook" digit is large and fine, on lines that are about as dark as it is.
_KINDS = {"digit": 39, "notebook": 17, "number": 21, "other": 9, "sheet": 6, "empty": 11}
_TIGHT_SHARES = {"digit": 0.12, "number": 0.35, "other": 0.1}  # cut to the writing
_FRAMED_SHARES = {"number": 0.5, "empty": 0.5, "notebook": 0}
# The shares of red, green and blue that each takes from the light.
_PRINT_COLOURS = [(1, 1, 1)] * 4 + [(1, 0.8, 0.45), (1, 0.95, 0.75), (0.3, 1, 0.9), (0.9, 0.5, 0.8)]
_STAMP_COLOURS = [(0.15, 0.8, 0.8)] * 3 + [(0.7, 0.75, 0.2)]
_HIGHLIGHTERS = [(0, 0.03, 0.7)] * 2 + [(0, 0.45, 0.2), (0.45, 0, 0.5), (0.4, 0.1, 0)]
_THINNEST_TARGET = 1.6  # pixels; a finer stroke is marked this wide, so that it stays whole


class Page(NamedTuple):
    image: Image.Image  # RGB
    ink: Floats  # (height, width): the writing, however faint it is
    label: str | None  # of its one entry; empty if it has none, and None if it has several


class _Scene:
    """Where the writing goes, and with what pen."""

    def __init__(self, rng: Rng, glyphs: Glyphs, shape: Shape, kind: str) -> None:
        self.rng, self.glyphs, self.shape, self.kind = rng, glyphs, shape, kind
        is_narrow = shape[0] > 1.6 * shape[1]
        self.is_tight = chance(
            rng, _TIGHT_SHARES.get(kind, 0) + 0.35 * (is_narrow and kind == "digit")
        )
        self.is_tight_one = self.is_tight and is_narrow and kind == "digit" and chance(rng, 0.7)
        self.follows_lines = kind == "notebook" and chance(rng, 0.35)
        self.entry = self._entry()
        self.size, self.place = self._placement()
        share = log_uniform(rng, *pick(rng, [(0.04, 0.12), (0.04, 0.22), (0.008, 0.06)]))
        if self.entry.writing.picture:
            share = rng.uniform(0.06, 0.13)
        self.pen_width = max(self.size * share, rng.uniform(0.3, 1))
        self.is_clean = chance(rng, 0.27)  # drawn on a screen, or scanned to pure tones
        if self.is_tight and kind == "number":
            self.is_clean = chance(rng, 0.45)
        if kind == "notebook":
            self.pen_width, self.is_clean = log_uniform(rng, 0.33, 1.6), chance(rng, 0.12)
        if self.is_tight_one and not self.entry.writing.picture and chance(rng, 0.6):
            self._fill_with_one_stroke()
        points = self.place(np.vstack([self.entry.writing.outline(), *self.entry.trimmings]))
        reach = self.pen_width / 2
        box = [*(points.min(axis=0) - reach).tolist(), *(points.max(axis=0) + reach).tolist()]
        self.sheet = papers.Sheet(rng, shape, box, self.size, self.follows_lines)
        self.cells = (self.size * rng.uniform(1.4, 2.5), self.size * rng.uniform(2, 5))

    def _fill_with_one_stroke(self) -> None:
        """A plain 1 that was cut out so tightly that there is more ink than paper."""
        rng, (height, width) = self.rng, self.shape
        self.pen_width = width * rng.uniform(0.3, 0.8)
        ends = np.array([width - self.pen_width / 2, self.pen_width / 2]) + rng.normal(0, 1, 2)
        top, foot = ends[:: pick(rng, [1, 1, -1])]
        stroke = line(rng, (top, rng.uniform(-3, 6)), (foot, height - rng.uniform(-3, 6)), 0.004)
        self.entry, self.place = self.entry._replace(writing=Writing([stroke])), pens.IN_PIXELS

    def _entry(self) -> Entry:
        rng, (height, width) = self.rng, self.shape
        if self.kind == "other" and chance(rng, 0.4):  # the letters that are most like boxes
            hand = Hand(rng, self.glyphs, straightness=0.4)
            return Entry(hand.write(pick(rng, "EEEFHHHLT")), NO_NUMBER, rng.normal(0, 0.05), [])
        if self.kind == "other" and chance(rng, 0.15):
            return printed_entry(rng, self.glyphs, texts.word(rng))
        if self.kind == "other":
            return other_entry(rng, self.glyphs)
        if self.is_tight_one:
            return Entry(Hand(rng, self.glyphs, chance(rng, 0.6), 0.6).write("1"), "1", 0, [])
        text = pick(rng, string.digits + "01")
        if self.kind == "digit" and not self.is_tight and chance(rng, 0.08):
            return Entry(Writing([line(rng, (rng.normal(0, 0.04), 0), (0, 1), 0.002)]), "1", 0, [])
        if self.follows_lines:
            text = pick(rng, [text, *"222457771"])
            path = pick(rng, letterforms.DIGIT_PATHS[int(text)][: pick(rng, [1, 1, 5, 99])])
            return Entry(Writing(normalised(pen_paths.write(path, rng, 0.04))), text, 0, [])
        if self.kind == "notebook" or (self.kind == "digit" and chance(rng, 0.3)):
            hand = Hand(rng, self.glyphs, straightness=0.5 if self.kind == "notebook" else 1)
            hand.path_share = max(hand.path_share, 0.5)
            text = pick(rng, "1112457") if chance(rng, 0.55) else text  # most like ruled lines
            return Entry(hand.write(text), text, rng.normal(0, 0.04), [])
        if self.kind == "number" and chance(rng, 0.2):  # a plain 1 beside another digit
            hand, order = Hand(rng, self.glyphs, chance(rng, 0.3)), pick(rng, [-1, -1, 1])
            writing = hand.write(text)
            left, top, right, foot = writing.box()
            x = (left if order < 0 else right) + order * rng.uniform(0.2, 0.9)
            writing.strokes.append(line(rng, (x + rng.normal(0.03, 0.04), top), (x, foot), 0.003))
            return Entry(writing, (text + "1")[::order], 0, [])
        if self.kind == "number":
            text = texts.number(rng)[: int(2 + 3 * width / height)].rstrip(".,-/") or "1"
            if chance(rng, 0.35):  # a thin mark beside a digit is the easiest to lose
                text = text if width > 2 * height else pick(rng, [text[-1]] * 4 + ["1"])
                text = pick(rng, ["1{}", "1{}", "1{}", "{}1", "{}1", "-{}", ".{}"]).format(text)
        entry = number_entry(rng, self.glyphs, text, own_pen=0.3, straightness=0.3)
        if self.kind == "digit" and not self.is_tight and chance(rng, 0.17):
            trimming = pick(rng, [flourishes.ring, flourishes.ring, flourishes.underline])
            entry = entry._replace(trimmings=trimming(rng, entry.writing.box()))
        return entry._replace(trimmings=[]) if self.kind in ("sheet", "empty") else entry

    def _placement(self) -> tuple[float, pens.Placement]:
        rng, room = self.rng, np.array(self.shape[::-1], float)
        is_short = self.entry.writing.box()[2] < 2
        tilt = rng.normal(0, pick(rng, [0.003, 0.003, 0.03, 0.06, 0.18]) if is_short else 0.04)
        is_level = self.follows_lines or self.entry.writing.divisions
        matrix = pens.leaning(self.entry.slant * 0.7, 0 if is_level else tilt)
        corner, span = extent(self.entry, matrix)
        span = span + 0.06
        fill = room / span
        size = float(fill.min()) * pick(
            rng, [rng.uniform(0.45, 0.92)] * 3 + [log_uniform(rng, 0.12, 0.6)]
        )
        scale = np.full(2, max(size, min(6, fill.min())))
        if self.kind == "sheet":
            scale[:] = log_uniform(rng, 3.5, max(8, room.min() / 4))
        elif self.kind == "notebook":
            scale[:] = fill.min() * rng.uniform(0.4, 0.95)
        elif self.is_tight_one:
            scale = np.minimum(room / (span - 0.05), 2 * fill[1]) * rng.uniform(0.92, 1.02)
        elif self.is_tight:
            scale = np.minimum(fill, fill.min() * pick(rng, [1, 1.3, 2])) * rng.uniform(0.88, 1.03)
        centring = pick(rng, [1, 3, 6])
        where = rng.beta(centring, centring, 2)
        if self.kind == "number" and chance(rng, 0.45):  # against the picture's side
            where[0] = pick(rng, [0, 0, 1]) + rng.normal(0, 0.02)
        offset = (room - span * scale) * where - (corner - 0.03) * scale
        return float(scale[1]), pens.Placement(matrix * scale, offset)

    def _further_writing(self) -> list[tuple[Writing, pens.Placement]]:
        """The rest of a sheet, or neighbours that the picture's edge may cut."""
        rng, (height, width), spots = self.rng, self.shape, []
        if self.kind == "sheet":
            row, column = self.cells
            spots = [
                (x + column * rng.uniform(0.08, 0.2), y + (row - self.size) * rng.uniform(0.3, 0.8))
                for y in np.arange(0, height, row)
                for x in np.arange(0, width, column)
            ]
            spots = [spots[i] for i in rng.permutation(len(spots))[: int(log_uniform(rng, 2, 60))]]
        elif self.kind != "empty" and chance(rng, 0.1):
            left, top, right, bottom = self.sheet.box
            gap = self.size * rng.uniform(0.3, 1.5)
            spots = [
                pick(rng, [(right + gap, top), (left, bottom + gap), (left, top - gap - self.size)])
            ]
        entries = [
            number_entry(rng, self.glyphs, texts.number(rng)[: int(self.cells[1] / self.size)], 0)
            if chance(rng, 0.75)
            else other_entry(rng, self.glyphs)
            for _ in spots[:5]
        ]
        matrix = self.place.matrix
        return [(pick(rng, entries).writing, pens.Placement(matrix, np.array(s))) for s in spots]

    def ink(self) -> tuple[Floats, Floats, bool]:
        """What the pen covers, what counts as writing, and whether that is just the one entry."""
        rng, further = self.rng, self._further_writing()
        own = [] if self.kind in ("sheet", "empty") else [(self.entry.writing, self.place)]
        nib = rng.uniform(1.3, 2.2) if chance(rng, 0.08) else 1
        covered = target = np.zeros(self.shape, np.float32)
        strokes = [place(s) for writing, place in own + further for s in writing.strokes]
        parts = [(Writing(strokes), pens.IN_PIXELS)] * bool(strokes)
        parts += [
            (Writing([], w.picture, w.picture_box), p) for w, p in own + further if w.picture
        ][:12]
        for writing, place in parts:
            part = pens.cover(writing, place, self.shape, self.pen_width, nib)
            covered = np.maximum(covered, part)
            if writing.picture:
                part = part / max(float(part.max()), 0.1)
            elif self.pen_width < _THINNEST_TARGET:
                part = pens.cover(writing, place, self.shape, _THINNEST_TARGET)
            target = np.maximum(target, part)
        if self.entry.trimmings:
            width = self.pen_width * rng.uniform(0.45, 1.1)
            covered = np.maximum(
                covered, pens.cover(Writing(self.entry.trimmings), self.place, self.shape, width)
            )
        return covered, target, not further

    def scraps(self) -> Floats:
        """Bits of a grid, left along the edges of a cell that was cut out."""
        rng, strokes = self.rng, []
        for _ in range(pick(rng, [1, 1, 2, 3])):
            inset = rng.uniform(0, 0.21 if self.kind == "empty" else 0.08)
            side, start = pick(rng, [inset, 1 - inset]), rng.uniform(-0.1, 0.45)
            ends = ((side, start), (side + rng.normal(0, 0.006), start + rng.uniform(0.3, 0.9)))
            strokes.append(line(rng, *ends, 0)[:, :: pick(rng, [1, 1, -1])] * self.shape[::-1])
        width = min(self.shape) * log_uniform(rng, 0.012, 0.09)
        if self.kind != "empty":  # or it could not be told from a 1 that belongs to the number
            width = min(width, 0.5 * self.pen_width)
        return pens.cover(Writing(strokes), pens.IN_PIXELS, self.shape, width)

    def show_through(self) -> Floats:
        rng = self.rng
        writing = number_entry(rng, self.glyphs, texts.number(rng)[:3]).writing
        offset = rng.uniform([0.3, -0.1], [1.2, 0.8]) * self.shape[::-1]
        place = pens.Placement(self.place.matrix * [-1, 1] * rng.uniform(0.5, 1.2), offset)
        return camera.blur(pens.cover(writing, place, self.shape, self.pen_width + 1), 1.2)


def _printing(scene: _Scene, pen: Floats, contrast: float) -> Floats:
    """(3, height, width): the light left by all that is on the page but its writing. `contrast`
    is the writing's, which most of it stays under."""
    rng, sheet, width = scene.rng, scene.sheet, scene.pen_width
    light = np.ones((3, *scene.shape), np.float32)
    rarer = 0.2 * (not scene.is_clean) if scene.is_tight else 1

    def add(darkness: Floats, strength: float, colour: ArrayLike | None = None) -> None:
        taken = np.array(pick(rng, _PRINT_COLOURS) if colour is None else colour, np.float32)
        light[:] *= 1 - darkness * (min(strength, 1) * taken.reshape(3, 1, 1))

    fine = min(width, 1.2 + 0.35 * width) * log_uniform(rng, 1, 1.5)
    divisions = [float(scene.place(np.array([x, 0.5]))[0]) for x in scene.entry.writing.divisions]
    is_framed = bool(divisions) or chance(rng, rarer * _FRAMED_SHARES.get(scene.kind, 0.22))
    if scene.kind == "sheet":
        if chance(rng, 0.6):
            table = sheet.table(fine * rng.uniform(0.5, 1.2), *scene.cells)
            add(table, contrast * log_uniform(rng, 0.4, 2))
    elif is_framed:
        frame = sheet.frame(fine * log_uniform(rng, 0.45, 1.6), divisions, chance(rng, 0.25))
        strength = contrast * log_uniform(rng, 0.4, 2.2)
        add(frame, strength, pen / pen.max() if chance(rng, 0.2) else None)
    if scene.follows_lines:
        add(sheet.guide_lines(rng.uniform(0.6, 1.3), width), contrast * rng.uniform(0.2, 0.85))
    elif scene.kind == "notebook":
        ruling = sheet.ruling(rng.uniform(0.8, 1.6), is_close=True)
        add(ruling, contrast * rng.uniform(0.3, 1.4) * chance(rng, 0.8))
    elif chance(rng, rarer * (0.15 if is_framed or scene.is_clean else 0.62)):
        ruling = sheet.ruling(max(fine, 0.9))
        add(ruling, contrast * pick(rng, [log_uniform(rng, 0.15, 1), rng.uniform(0.5, 1.35)]))
    elif chance(rng, 0.25 if scene.kind == "number" else 0.07):
        add(sheet.guilloche(), contrast * rng.uniform(0.1, 0.5))
    if chance(rng, 0.12 * rarer):
        add(sheet.margin(max(fine, 1)), contrast * log_uniform(rng, 0.4, 2))
    if chance(rng, 0.1):
        add(sheet.streaks(), contrast * rng.uniform(0.08, 0.5))
    if chance(rng, 0.12):
        dust = sheet.dust(rng.uniform(2, 5) if scene.kind == "empty" else min(width, 3))
        add(dust, contrast * rng.uniform(0.3, 1.1))
    if chance(rng, 0.3 if scene.kind == "empty" else 0.05 * rarer):
        add(scene.scraps(), contrast * rng.uniform(0.5, 1.5))
    if chance(rng, 0.12) and not scene.is_clean:
        strongest = 0.035 if scene.kind == "empty" else 0.12
        add(scene.show_through(), min(strongest, contrast * rng.uniform(0.08, 0.3)))
    if chance(rng, 0.07 * rarer):
        stamp = Writing(flourishes.stamp(rng, scene.entry.writing.box()))
        colour = pick(rng, _STAMP_COLOURS)
        stamped = pens.cover(stamp, scene.place, scene.shape, max(0.8, scene.size * 0.03))
        add(stamped, contrast * rng.uniform(0.6, 1.5), colour)
    if chance(rng, 0.04):
        band, colour = sheet.highlight(), pick(rng, _HIGHLIGHTERS)
        add(band, rng.uniform(0.6, 1.2), colour)
    return light


def make_page(rng: Rng, glyphs: Glyphs, shape: Shape, kind: str | None = None) -> Page:
    if kind is None and shape[1] > 1.6 * shape[0] and chance(rng, 0.5):
        kind = "number"
    scene = _Scene(rng, glyphs, shape, kind or pick_weighted(rng, _KINDS))
    covered, target, is_alone = scene.ink()
    thinness = min(1, scene.pen_width)
    pen = pens.absorption(rng)
    if scene.is_clean:
        pen = np.ones_like(pen) * rng.uniform(0.85, 1) if chance(rng, 0.6) else pen
    else:
        pen *= max(
            0.11 / thinness, pick(rng, [1, rng.uniform(0.5, 1), log_uniform(rng, 0.12, 0.8)])
        )
        covered = covered * pens.pressure(rng, shape, scene.size)
    if chance(rng, 0.1 if scene.is_clean else 0.03) and scene.pen_width > 3.5:
        covered *= pens.dot_matrix(rng, shape, max(2.2, scene.size * rng.uniform(0.05, 0.1)))
    contrast = float(pen.mean() + pen.max()) / 2 * thinness
    image = _printing(scene, pen, contrast) * (1 - covered.clip(0, 1) * pen)

    if chance(rng, 0.07):  # any colour on any other
        paper, ink = rng.random((2, 3, 1, 1), np.float32)
        ink = np.where(abs(paper - ink).max() > 0.35, ink, (paper + 0.5) % 1)
        image = paper + (ink - paper) * ((1 - image.mean(axis=0)) / pen.mean()).clip(0, 1)
        contrast = 0.3 * thinness
    elif chance(rng, 0.33 if scene.is_clean else 0.04):  # chalk, or a screen
        board = (rng.random((3, 1, 1), np.float32) * 0.5 + 0.5) * pick(rng, [0, 0, 0.1, 0.35])
        image = board + (1 - board) * (1 - image)
    elif not scene.is_clean or chance(rng, 0.4):
        tint = rng.normal(1, pick(rng, [0.01, 0.03, 0.08]), (3, 1, 1)).astype(np.float32)
        image *= tint * (
            rng.uniform(0.85, 1) if scene.is_clean else rng.triangular(0.25, 0.8, 1.05)
        )
    if chance(rng, 0.17):
        outside = scene.sheet.surround()
        image += outside * (papers.desk(rng, shape) - image)
        target = target * (1 - outside)

    softest = min(0.6 + scene.pen_width * 0.45, scene.size / 13)
    coarsest = min(1 + scene.pen_width * 0.6, scene.size / 9)
    if scene.is_clean:
        photo = camera.photograph(rng, image, softest / 2, coarsest, pick(rng, [0, 0, 0.004]))
    else:
        image *= camera.lighting(rng, shape, min(1, 0.35 + 2 * contrast))
        noise = min(log_uniform(rng, 0.002, 0.025), contrast * float(image.mean()) / 9)
        if scene.entry.writing.picture and contrast > 0.25 and chance(rng, 0.15):  # out of focus
            image = camera.blur(image, min(4, scene.size * rng.uniform(0.05, 0.12)))
        photo = camera.photograph(rng, image, softest, coarsest, noise)
    if chance(rng, 0.15):
        photo = ImageOps.grayscale(photo).convert("RGB") if contrast > 0.15 else photo
    label = "" if scene.kind == "empty" else scene.entry.label if is_alone else None
    return Page(photo, target, label)
